// One case: volume, blame, stance and topics.

const targetColour = colours();
let showShares = false;

function caseView(view) {
  const { start, end, edges } = view;
  view.targets.sort((a, b) => (a.key === "其他") - (b.key === "其他"));
  const scope = { case: view.case, start, end };
  const during = (index) => (index === undefined ? {} : { start: edges[index], end: edges[index + 1] });
  const open = (by, key, index) => {
    const title = key === undefined ? (view.case ?? t("allMessages")) : by === "word" ? key : label(key);
    return openPosts(title, { ...scope, by, key, ...during(index) });
  };
  const csv = (by) => csvLink("api/counts", { ...scope, by, window: view.window });
  const axis = { edges, daily: view.step_s >= 86400 };
  const parts = { view, scope, open, csv, axis };
  return [
    caseHero(parts),
    h(".grid",
      volumePanel(parts), alertPanel(view), targetPanel(parts), stancePanel(parts), topicPanel(parts),
      panel("words", t("words"), t("wordsNote"), null, chips(view.words, (key) => open("word", key))),
      view.categories.length > 0 && panel("categories", t("categories"), null, csv("category"), chips(view.categories, (key) => open("category", key), label))),
  ];
}

function caseHero({ view, open, axis }) {
  const blamed = view.targets.find(({ key }) => key !== "其他");
  const rising = largest(view.topics, (topic) => topic.change);
  const opposed = view.stances.find(({ key }) => key === "oppose");
  const judged = sum(view.stances.map(({ count }) => count));
  const peak = view.volume.indexOf(Math.max(...view.volume));
  const lead = [
    blamed && t("headline", label(blamed.key), percent(blamed.count, view.targeted)),
    rising?.change > 0 && t("rising", rising.key),
  ];
  return hero(view.case ?? t("allMessages"), view, lead.filter(Boolean).join(english() ? " " : ""), [
    [number(view.total), t("messages"), () => open("total")],
    [number(view.volume[peak]), t("peak", minute(view.edges[peak]).slice(5, axis.daily ? 10 : 16)), () => open("total", undefined, peak)],
    opposed && [percent(opposed.count, judged), t("opposing", number(judged)), () => open("stance", "oppose")],
    alertFigure(view),
  ]);
}

function volumePanel(parts) {
  const { view, open, csv, axis } = parts;
  const rest = view.volume.map((count, index) => count - sum(view.targets.map(({ series }) => series[index])));
  const layers = view.targets.map(({ key, series }) => ({ key, label: label(key), counts: series, backgroundColor: targetColour(key) }));
  if (sum(rest)) layers.push({ label: t("noTarget"), counts: rest, backgroundColor: FAINT });
  const datasets = layers.map((layer) => ({
    ...layer,
    data: layer.counts.map((count, index) => (showShares ? count && (100 * count) / view.volume[index] : count) || null),
  }));
  const openLayer = ({ key }, index) => open(key === undefined ? "total" : "target", key, index);
  const show = (shares) => () => {
    showShares = shares;
    element.replaceWith(volumePanel(parts));
  };
  const [unit, seconds] = [["days", 86400], ["hours", 3600], ["minutes", 60]].find(([, seconds]) => view.step_s >= seconds);
  const element = panel("volume", t("volume"), [t("volumeNote", t(unit, view.step_s / seconds)), !REPORT && h("span.hint", t("zoomHint"))],
    [
      legend(layers.map((layer) => [layer.label, layer.backgroundColor, () => openLayer(layer)])),
      h(".switch", toggle(t("count"), !showShares, show(false)), toggle(t("share"), showShares, show(true))),
      csv(view.targets.length ? "target" : "total"),
    ],
    chart({
      ...axis, datasets, open: openLayer, name: t("volume"), marks: alertPeriods(view.alerts, view.edges),
      y: showShares ? { max: 100, ticks: { callback: (value) => `${value}%` } } : {},
    }));
  return element;
}

function stanceBar(scope, by, { key, stances }) {
  const judged = sum(Object.values(stances));
  return h(".stack", Object.entries(STANCES).filter(([stance]) => stances[stance]).map(([stance, colour]) => {
    const title = `${label(key)} · ${label(stance)}`;
    const onclick = () => openPosts(title, { ...scope, by, key: `${key}|${stance}` });
    const share = stances[stance] / judged;
    return h("button", { title: `${title} ${stances[stance]}`, onclick, style: { flex: stances[stance], background: colour } },
      share >= 0.17 && number(stances[stance]));
  }));
}

const stanceLegend = (open) => legend(Object.entries(STANCES).map(([key, colour]) => [label(key), colour, () => open("stance", key)]));

function targetPanel({ view, scope, open, csv }) {
  const row = (target) => h(".row", { style: { "--colour": targetColour(target.key) } },
    h("button.name", { onclick: () => open("target", target.key) },
      h("span", label(target.key)),
      h("span.bar", h("i", { style: { width: percent(target.count, Math.max(...view.targets.map(({ count }) => count))) } })),
      h("b", percent(target.count, view.targeted))),
    stanceBar(scope, "target_stance", target));
  return panel("targets", t("targets"), t("targetsNote"), csv("target_stance"),
    view.targets.length > 0 && [h(".rows", view.targets.map(row)), stanceLegend(open)]);
}

function stancePanel({ view, open, csv, axis }) {
  const datasets = view.stances.filter(({ key }) => key !== "neutral").map(({ key, series }) => ({
    key, label: label(key), counts: series, backgroundColor: STANCES[key],
    data: series.map((count) => (key === "oppose" ? -count : count) || null),
  }));
  const totals = view.stances.map(({ key, count }) => [`${label(key)} ${number(count)}`, STANCES[key], () => open("stance", key)]);
  return panel("stances", t("stances"), t("stancesNote"), csv("stance"), view.stances.length > 0 && [
    chart({ ...axis, datasets, name: t("stances"), open: ({ key }, index) => open("stance", key, index), y: { ticks: { callback: (value) => Math.abs(value) } } }),
    legend(totals),
  ]);
}

function topicPanel({ view, open, csv }) {
  const row = ({ key, count, series, change }) => {
    const points = Math.round(100 * change);
    return h(`button.row.${points > 0 ? "up" : points < 0 ? "down" : "flat"}`, { title: key, onclick: () => open("topic", key) },
      h("span.key", key), sparkline(series), h("span.note", number(count)), h("b", change === null ? "" : signed(points)));
  };
  const sorted = view.topics.toSorted((a, b) => b.change - a.change);
  return panel("topics", t("topics"), t("topicsNote"), csv("topic"),
    sorted.length ? h(".rows", sorted.map(row)) : h("p.empty", t("noTopics")));
}
