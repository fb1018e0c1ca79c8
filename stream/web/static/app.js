// What is shown lives in the address's fragment, so a wall screen can bookmark it.

const POLL_MS = 2000;
const RANGES = { 24: "last24", 168: "last168", 720: "last720" };
let summary = { cases: [] };
let shown; // the view on the screen
let shownVersion;
let viewRequest = 0;

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function go(changes) {
  const kept = Object.entries({ ...place(), ...changes }).filter(([, value]) => value != null);
  location.hash = new URLSearchParams(kept);
}

function selection() {
  const { view, last, start, end, period, case: chosen } = place();
  const finance = view ? view === "finance" : summary.finance && !summary.opinion;
  const own = finance ? { period } : { case: (chosen ?? summary.cases[0]?.key) || null };
  return { finance, query: { last, start, end, ...own } };
}

function showProblem(error) {
  $("problem").hidden = !error;
  $("problem").textContent = error?.message ?? "";
}

function drawBar() {
  const { finance, query } = selection();
  const range = (last) => () => go({ last, start: null, end: null });
  const custom = "start" in place() || "end" in place();
  const edge = (name, text) => h("input", {
    type: "datetime-local", name, ariaLabel: t(text), value: query[name] ?? "",
    onchange: ({ target }) => (target.value >= "1949" || !target.value) && go({ [name]: target.value }), // not a year half typed
  });
  const cases = new Set([...summary.cases.map(({ key }) => key), query.case ?? "", ""]);
  const controls = !REPORT && [
    h("nav.switch", toggle(t("opinion"), !finance, () => go({ view: "case" })), toggle(t("finance"), finance, () => go({ view: "finance" }))),
    !finance && h("select", { ariaLabel: t("opinion"), onchange: ({ target }) => go({ case: target.value }) },
      [...cases].map((value) => h("option", { value, selected: value === (query.case ?? "") }, value || t("allMessages")))),
    h(".range",
      h(".switch",
        Object.entries(RANGES).map(([last, text]) => toggle(t(text), query.last === last, range(last))),
        toggle(t("whole"), !query.last && !custom, range(null)),
        toggle(t("custom"), custom, () => go({ last: null, start: shown?.start.slice(0, 16) ?? "", end: shown?.end.slice(0, 16) }))),
      custom && [edge("start", "from"), edge("end", "to")]),
    !finance && h("a.quiet", { href: address("api/report", { ...query, lang: english() ? "en" : "zh" }) }, t("report")),
    h("span.live", { id: "live" }, t("live")),
  ];
  const language = h("button.quiet.language", { onclick: () => go({ lang: english() ? "zh" : "en" }) }, t("otherLanguage"));
  $("bar").replaceChildren(...[h("b.brand", t("brand")), controls || [], language].flat().filter(Boolean));
}

async function drawView() {
  const request = ++viewRequest;
  const { finance, query } = selection();
  const { version } = summary;
  const view = REPORT ? REPORT.view : await ask(finance ? "api/finance" : "api/case", query);
  if (request !== viewRequest) return;
  [shown, shownVersion] = [view, version];
  const scrolled = document.querySelector(".timeline ol")?.scrollTop;
  const content = !(finance ? view.stories : view.total) ? [h("p.empty", t("nothing"))] : finance ? financeView(view) : caseView(view);
  $("view").replaceChildren(...content);
  document.querySelector(".timeline ol")?.scrollTo(0, scrolled);
  document.title = [view.case, t("brand")].filter(Boolean).join(" · ");
  showProblem(null);
}

function navigate() {
  const before = document.documentElement.lang;
  const language = place().lang ?? REPORT?.lang ?? navigator.language;
  document.documentElement.lang = language.startsWith("zh") ? "zh-CN" : "en";
  if (!REPORT && (before !== document.documentElement.lang || !$("try").firstChild)) {
    $("try").replaceChildren(...tryBox(() => (selection().finance ? { kind: "finance" } : { case: selection().query.case })));
  }
  // Redrawing the bar would take the cursor out of a date that is being typed.
  if (document.activeElement.type !== "datetime-local") drawBar();
  return drawView().catch(showProblem);
}

async function poll() {
  let connected = true;
  try {
    const pressed = $("view").matches(":active"); // a redraw would swallow the click or the drag
    const names = () => JSON.stringify([selection(), summary.cases.map(({ key }) => key).sort()]);
    const latest = await ask("api/status");
    const before = names();
    summary = latest;
    if (names() !== before || !$("bar").firstChild) await navigate();
    else if (summary.version !== shownVersion && !pressed) await drawView().catch(showProblem);
  } catch (error) {
    connected = false;
    shownVersion = undefined;
    if (!$("live")) showProblem(error);
  }
  $("live")?.classList.toggle("lost", !connected);
  $("live")?.replaceChildren(t(connected ? "live" : "offline"));
  setTimeout(poll, POLL_MS);
}

addEventListener("hashchange", navigate);
if (REPORT) navigate();
else poll();
