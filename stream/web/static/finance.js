// The indicators of each economic domain, and their words.

const domainColour = colours();

function financeView(view) {
  const { start, end, edges } = view;
  const during = (index) => (index === undefined ? { start, end } : { start: edges[index], end: edges[index + 1] });
  const open = (by, key, index) => openPosts(by === "domain" ? label(key) : key, { by, key, ...during(index) });
  const axis = { edges, daily: true };
  const latest = Math.max(...view.domains.map(({ points }) => points.findLastIndex((point) => point.attention !== null)));
  const top = largest(view.domains, ({ points }) => points[latest]?.attention);
  const lead = latest >= 0 && t("economyLead", edges[latest].slice(0, 10), label(top.key), Math.round(top.points[latest].attention));
  const datasets = view.domains.map(({ key, points }) => ({
    key, label: label(key), data: points.map(({ attention }) => attention && Math.round(attention)),
    borderColor: domainColour(key), backgroundColor: domainColour(key), borderWidth: 2, pointRadius: 2,
  }));
  const tools = [
    legend(view.domains.map(({ key }) => [label(key), domainColour(key), () => open("domain", key)])),
    h(".switch", ["day", "week", "month"].map((period) => toggle(t(period), period === view.period, () => go({ period })))),
    csvLink("api/indicators", { start, end, period: view.period }),
  ];
  return [
    hero(t("economy"), view, lead, [
      [number(view.stories), t("stories"), () => openPosts(t("finance"), { ...(view.has_kind && { by: "kind", key: "finance" }), start, end })],
      alertFigure(view),
    ]),
    h(".grid",
      panel("volume", t("attention"), t("attentionNote"), tools, datasets.length > 0 && chart({
        ...axis, type: "line", datasets, name: t("attention"), marks: alertPeriods(view.alerts, edges),
        open: ({ key }, index) => open("domain", key, index), y: { beginAtZero: true },
      })),
      alertPanel(view),
      h(".domains", view.domains.map((domain) => domainCard(domain, latest, axis, open))),
      panel("factors", t("factors"), null, csvLink("api/counts", { start, end, by: "factor", window: "1d" }),
        chips(view.factors, (key) => open("factor", key)))),
  ];
}

function domainCard({ key, points, words }, latest, axis, open) {
  const now = points[latest];
  const data = points.map((point) => point.direction);
  const backgroundColor = data.map((value) => (value > 0 ? "#ff6b4a" : "#3fd0b0")); // red is up in Chinese markets
  const small = {
    ...axis, x: { display: false },
    open: (_, index) => open("domain", key, index), footer: (index) => points[index].drivers.map(({ word, change }) => `${word} ${signed(change)}`),
  };
  return h("section.panel.domain", { style: { "--colour": domainColour(key) } },
    h("button.reading", { onclick: () => open("domain", key, latest) },
      h("h2", label(key)), h("b", now?.attention == null ? "–" : number(Math.round(now.attention))),
      h("span.note", now?.period, now?.provisional && ` · ${t("provisional")}`)),
    chart({
      ...small, name: label(key), y: { ticks: { maxTicksLimit: 3 } },
      datasets: [{ label: label(key), data: points.map((point) => point.attention), backgroundColor: domainColour(key) }],
    }),
    h("p.note", t("direction")),
    chart({
      ...small, name: t("direction"), y: { min: -1, max: 1, ticks: { maxTicksLimit: 3 } },
      datasets: [{ label: t("direction"), data, backgroundColor }],
    }),
    h("p.note", t("drivers")),
    h(".chips", words.map(({ word, change }) =>
      h("button.chip", { onclick: () => open("factor", word) }, word, h("small", signed(change))))));
}
