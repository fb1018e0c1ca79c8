// The messages behind a number, and the correcting of their labels.

const FIELDS = ["target", "stance", "topic", "category", "domain"];
const POSTS_SHOWN = 50;
let drawerRequest = 0;

async function openPosts(title, query) {
  const request = ++drawerRequest;
  // A report holds each number's messages for its whole period.
  const scope = REPORT ? REPORT.view : query;
  const posts = REPORT
    ? (REPORT.posts[`${query.by}/${query.key ?? "total"}`] ?? [])
    : await ask("api/posts", { ...query, limit: POSTS_SHOWN }).catch(showProblem);
  if (!posts || request !== drawerRequest) return;
  const note = `${between(scope)} · ${t("postsShown", posts.length)}`;
  showPosts(title, note, posts, query, csvLink("api/posts", { ...query, limit: 1000 }));
}

function showPosts(title, note, posts, about, ...tools) {
  const close = h("button.quiet", { onclick: () => $("drawer").close() }, t("close"));
  $("drawer").replaceChildren(
    h("",
      h("header", h("", h("h2", title), h("p.note", note)), tools, close),
      posts.length ? posts.map((post) => postCard(post, about)) : h("p.empty", t("noPosts"))),
  );
  if (!$("drawer").open) $("drawer").showModal();
}

// Only the backdrop is the dialog itself; its content fills it.
$("drawer").addEventListener("click", ({ target }) => target === $("drawer") && target.close());

function postCard(post, about = {}) {
  const tags = FIELDS.filter((field) => post[field] || mayAddDomain(post, field)).map((field) => tag(post, field));
  return h("article.post",
    post.time && h("p.note", minute(post.time), post.case && ` · ${post.case}`),
    h("p.text", marked(post, about)),
    post.stance && post.quote && h("p.quote", t("toward"), post.quote),
    h(".tags", tags.length ? tags : h("span.note", t("nothingToJudge"))));
}

const mayAddDomain = (post, field) => !REPORT && field === "domain" && (post.kind === "finance" || post.factors.length > 0);

// Spans count code points, as Python does; a JavaScript string counts an emoji twice.
function marked(post, { by, key }) {
  const characters = Array.from(post.text);
  const spans = post.factors.filter(({ word, domain }) => (by === "factor" ? word === key : by !== "domain" || domain === key));
  let words = [];
  if (by?.startsWith("topic")) words = post.topic?.words ?? [];
  else if (["word", "new_word", "watch"].includes(by)) words = [key];
  else spans.push(...(post.target?.terms ?? []));
  const lower = characters.map((character) => character.toLowerCase());
  for (const word of words.map((word) => Array.from(word.toLowerCase()))) {
    lower.forEach((_, start) => {
      if (word.every((character, at) => lower[start + at] === character)) spans.push({ start, end: start + word.length });
    });
  }
  const pieces = [];
  let done = 0;
  for (const { start, end, direction } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start < done) continue;
    pieces.push(characters.slice(done, start).join(""));
    pieces.push(h("mark", { className: direction ?? "" }, characters.slice(start, end).join("")));
    done = end;
  }
  return [pieces, characters.slice(done).join("")];
}

function tag(post, field) {
  const corrected = post.corrections?.[field];
  const current = corrected ?? post[field]?.label ?? "其他";
  const detail = corrected ? t("corrected") : post[field] && percent(post[field].score, 1);
  const content = [h("small", t(field)), label(current), detail && h("small", detail)];
  if (REPORT || field === "topic") return h("span.tag", content);
  const onclick = async () => button.replaceWith(await editor(post, field, current));
  const button = h(`button.tag.${corrected ? "corrected" : "editable"}`, { title: t("correct"), name: field, onclick }, content);
  return button;
}

async function editor(post, field, current) {
  const problem = h("small.problem");
  const offered = await ask("api/labels", { field, case: post.case }).catch((error) => problem.append(error.message));
  const labels = new Set([current, ...(offered ?? [])]);
  const select = h("select", { ariaLabel: t(field) }, [...labels].map((value) => h("option", { value }, label(value))));
  const done = () => form.replaceWith(tag(post, field));
  async function onsubmit(event) {
    event.preventDefault();
    const { id, text, quote, kind } = post;
    try {
      const stored = await ask("api/corrections", {}, { id, text, quote, kind, case: post.case, field, label: select.value });
      post.corrections = { ...post.corrections, [field]: stored.label };
      done();
    } catch (error) {
      problem.textContent = error.message;
    }
  }
  const form = h("form.editor", { onsubmit },
    select, h("button.primary", t("save")), h("button.quiet", { type: "button", onclick: done }, t("cancel")), problem);
  return form;
}

function tryBox(currentCase) {
  const text = h("input", { name: "text", placeholder: t("tryText"), ariaLabel: t("tryText"), required: true });
  const quote = h("input", { name: "quote", placeholder: t("tryQuote"), ariaLabel: t("tryQuote") });
  const result = h("", { ariaLive: "polite" });
  async function onsubmit(event) {
    event.preventDefault();
    const message = { text: text.value, quote: quote.value, ...currentCase() };
    result.replaceChildren(await ask("analyze", {}, message).then(postCard, (error) => h("p.problem", error.message)));
  }
  return [h("form", { onsubmit }, h("h2", t("tryTitle")), text, quote, h("button.primary", t("analyze"))), result];
}
