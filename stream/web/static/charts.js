// Charts over time. A click on a bar or a point calls `open(dataset, index)`.

Object.assign(Chart.defaults, { color: "#93a0b5", borderColor: "#ffffff10", animation: false, maintainAspectRatio: false });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;

// A triangle above each bar in which an alert began.
const alertMarks = {
  id: "marks",
  afterDatasetsDraw({ ctx, scales, chartArea }, _, { at = [] }) {
    ctx.save();
    ctx.fillStyle = "#ffd166";
    for (const index of at) {
      const x = scales.x.getPixelForValue(index);
      ctx.fill(new Path2D(`M${x - 5} ${chartArea.top - 11}h10l-5 8z`));
    }
    ctx.restore();
  },
};

function chart({ type = "bar", edges, daily, datasets, open, name, y = {}, x = {}, marks, footer }) {
  const canvas = h("canvas", { role: "img", ariaLabel: name });
  const frame = h(".chart", h("", canvas));
  const zoomed = REPORT ? () => false : dragToZoom(frame, canvas, edges);
  const times = edges.slice(0, -1);
  const stacked = type === "bar";
  const severalYears = times[0]?.slice(0, 4) !== times.at(-1)?.slice(0, 4);
  const day = (time) => time.slice(severalYears ? 2 : 5, 10);
  const midnights = times.filter((time) => time.slice(11, 16) === "00:00").length;
  const tick = (index) => {
    const clock = times[index].slice(11, 16);
    return daily || clock === "00:00" ? day(times[index]) : midnights > 2 ? null : clock;
  };
  const options = {
    layout: { padding: { top: marks ? 14 : 0 } },
    interaction: { mode: "index", intersect: false },
    datasets: { bar: { categoryPercentage: 1, barPercentage: 0.84, maxBarThickness: 48 } },
    scales: {
      x: { stacked, grid: { display: false }, ticks: { callback: tick, maxRotation: 0, autoSkipPadding: 28 }, ...x },
      y: { stacked, border: { display: false }, afterFit: (scale) => (scale.width = Math.max(scale.width, 36)), ...y, ticks: { maxTicksLimit: 5, precision: 0, ...y.ticks } },
    },
    plugins: {
      marks: { at: marks },
      tooltip: {
        filter: (item) => item.raw,
        callbacks: {
          title: ([item]) => item && (daily ? times[item.dataIndex].slice(0, 10) : minute(times[item.dataIndex])),
          label: (item) => `${item.dataset.label}  ${number(item.dataset.counts?.[item.dataIndex] ?? item.raw)}`,
          footer: ([item]) => item && footer?.(item.dataIndex),
        },
      },
    },
    onClick(event, _, drawn) {
      const under = (intersect) => drawn.getElementsAtEventForMode(event, "nearest", { intersect, axis: "xy" })[0];
      const hit = under(true) ?? under(false);
      if (hit && !zoomed()) open(datasets[hit.datasetIndex], hit.index);
    },
  };
  // It measures its parent, so it is drawn once that is in the page.
  queueMicrotask(() => {
    for (const old of Object.values(Chart.instances)) if (!old.canvas.isConnected) old.destroy();
    if (canvas.isConnected) new Chart(canvas, { type, data: { labels: times, datasets }, options, plugins: [alertMarks] });
  });
  return frame;
}

// Returns a function that tells whether the last press was a drag, and so no click.
function dragToZoom(frame, canvas, edges) {
  const band = h("i.band");
  let from;
  let dragged = false;
  canvas.onpointerdown = ({ pointerType, pointerId, button, offsetX }) => {
    dragged = false;
    if (pointerType !== "mouse" || button) return; // a finger scrolls
    from = offsetX;
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = ({ offsetX }) => {
    if (from === undefined || !(dragged ||= Math.abs(offsetX - from) > 8)) return;
    Object.assign(band.style, { left: `${Math.min(from, offsetX)}px`, width: `${Math.abs(offsetX - from)}px` });
    frame.append(band);
  };
  canvas.onpointerup = ({ offsetX }) => {
    const bar = (x) => Math.max(0, Math.min(edges.length - 2, Chart.getChart(canvas).scales.x.getValueForPixel(x)));
    const [first, last] = [Math.min(from, offsetX), Math.max(from, offsetX)];
    from = undefined;
    band.remove();
    if (dragged) go({ last: null, start: edges[bar(first)].slice(0, 16), end: edges[bar(last) + 1].slice(0, 16) });
  };
  return () => dragged;
}

function sparkline(values) {
  const top = Math.max(...values, 1);
  return h("span.spark", values.map((value) => h("i", { style: { height: `${(100 * value) / top}%` } })));
}
