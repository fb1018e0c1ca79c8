// Elements, formats, colours and requests. The scripts share one scope, so that a report can inline them.

const $ = (id) => document.getElementById(id);

// A report carries its data, and asks no server.
const REPORT = $("report") && JSON.parse($("report").textContent);

// The only way that anything enters the page. Strings become text nodes, never markup.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;
const signed = (value) => `${value > 0 ? "▲" : value < 0 ? "▼" : ""} ${number(Math.abs(value))}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (items, size) => items.reduce((a, b) => (size(b) > size(a) ? b : a), items[0]);

// The server writes times in the state's zone. Cutting the string keeps the viewer's zone out of it.
const minute = (time) => time.slice(0, 16).replace("T", " ");
const between = ({ start, end }) => `${minute(start)} – ${minute(end)}`;

const PALETTE = ["#ff6b4a", "#f5c04a", "#4aa8ff", "#b28dff", "#3fd0b0", "#ff8fc0", "#a3d65c", "#d99a6c"];
const GREY = "#66738a";
const FAINT = "#334055";
const STANCES = { support: "#3fd0b0", neutral: GREY, oppose: "#ff5d73" };

// A label keeps its colour when a live update changes its rank.
function colours() {
  const given = new Map();
  return (key) => {
    if (key === "其他") return GREY;
    if (!given.has(key)) given.set(key, PALETTE[given.size % PALETTE.length]);
    return given.get(key);
  };
}

function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  // A fetch refuses the user name and password that the page's own address may carry.
  return new URL(`${path}?${new URLSearchParams(given)}`, location.origin + location.pathname).href;
}

async function ask(path, query, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(address(path, query), body && { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const csvLink = (path, query) => !REPORT && h("a.quiet", { href: address(path, { ...query, format: "csv" }) }, "CSV");
