// The pieces that both views are made of.

function panel(name, title, note, tools, ...body) {
  const head = h("header", h("", h("h2", title), note && h("p.note", note)), tools);
  return h(`section.panel.${name}`, head, body.flat().some(Boolean) ? body : h("p.empty", t("unjudged")));
}

function hero(title, view, lead, figures) {
  return h("section.hero",
    h("", h("p.note", between(view)), h("h1", title), h("p.lead", lead)),
    h(".figures", figures.filter(Boolean).map(([value, name, onclick]) => h("button", { onclick }, h("b", value), h("span", name)))));
}

const toggle = (text, pressed, onclick) => h("button", { ariaPressed: String(pressed), onclick }, text);

function legend(entries) {
  return h(".legend", entries.map(([name, colour, onclick]) => h("button", { onclick, style: { "--colour": colour } }, h("i.dot"), name)));
}

function chips(items, open, name = (key) => key) {
  return items.length > 0 && h(".chips", items.map(({ key, count }) =>
    h("button.chip", { onclick: () => open(key) }, name(key), h("small", number(count)))));
}

const alertFigure = (view) => [number(view.alert_count), t("alerts"), () => document.querySelector(".alerts").scrollIntoView()];

// The index of each period in which an alert began. `edges` has one more item than there are periods.
function alertPeriods(alerts, edges) {
  const moments = edges.map((edge) => Date.parse(edge));
  const found = alerts.map((alert) => moments.findLastIndex((edge) => edge <= Date.parse(alert.window)));
  return [...new Set(found)].filter((index) => index >= 0 && index < edges.length - 1);
}

function alertPanel(view) {
  const entry = (alert) => {
    let sentence = english() ? alert.sentence_en.replace(/\p{Script=Han}+/gu, label) : alert.sentence;
    if (view.case && sentence.startsWith(view.case)) sentence = sentence.slice(view.case.length).replace(/^[:：] ?/, "");
    const onclick = () => showPosts(sentence, t("alertPosts"), alert.posts, alert);
    return h("li", h(`button.${alert.status}`, { onclick },
      h("span.note", h("b", t(alert.rule)), minute(alert.window), h("em", t(alert.status))),
      h("span", sentence),
      alert.related.length > 0 && h("span.note", t("related", alert.related.map(({ key }) => label(key)).join(" · ")))));
  };
  const older = view.alert_count - view.alerts.length;
  const csv = csvLink("api/alerts", { case: view.case, start: view.start, end: view.end });
  return panel("alerts", t("alerts"), null, csv, view.alerts.length
    ? h(".timeline", h("ol", view.alerts.map(entry), older > 0 && h("p.note", t("olderAlerts", older))))
    : h("p.empty", t("noAlerts")));
}
