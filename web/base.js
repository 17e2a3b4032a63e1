// The report's data, and the parts that every view is built from. The files of this folder are
// joined into one script. The report's text only ever becomes text nodes and attribute values.
"use strict";

// A count that a double cannot hold comes as {"digits": "..."}.
const report = JSON.parse(document.getElementById("report").textContent, (_, value) =>
  value?.digits ? BigInt(value.digits) : value,
);

// Each is {id, title, has, hasKernel, lacking: [what, command], render}. `render` returns nodes,
// and sets `show`, which turns to one kernel.
const views = [];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return put(node, children);
}

// Replaces the children. Lists are flattened, and what is null, false or "" is left out.
function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// The tag may carry classes, as in "p.note".
function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = fill(document.createElement(name), attributes, children);
  node.classList.add(...classes);
  return node;
}

function shape(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

const card = (title, ...children) => el("section.card", {}, title && el("h2", {}, title), children);
const caption = (...children) => el("p.caption", {}, children);
const note = (...children) => el("p.note", {}, children);
const code = (text) => el("code", {}, text);
const button = (text, onclick, label) =>
  el("button.button", { onclick, "aria-label": label, title: label }, text);
const link = (text, onclick, title) => el("button.link", { onclick, title }, text);

// Of [name, value] pairs; those without a value are left out.
function facts(pairs) {
  const known = pairs.filter((pair) => pair && (pair[1] || pair[1] === 0));
  return el(
    "dl.facts",
    {},
    known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
}

// Of [value, text] pairs.
function chooser(label, options, onchange) {
  const select = el("select", { "aria-label": label, onchange: () => onchange(select.value) });
  select.offer = (pairs) =>
    put(
      select,
      pairs.map(([value, text]) => el("option", { value }, shorten(text, 110))),
    );
  return select.offer(options);
}

function searchBox(label, onsearch) {
  const input = el("input", { type: "search", placeholder: label, "aria-label": label });
  input.addEventListener("input", () => onsearch(input.value.trim().toLowerCase()));
  return input;
}

const keyHelp = (pairs) =>
  el(
    "p.legend",
    {},
    pairs.map(([keys, effect]) =>
      el(
        "span",
        {},
        keys.split(" ").map((key) => [el("kbd", {}, key), " "]),
        effect,
      ),
    ),
  );

const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (items, of) => items.reduce((total, item) => total + Number(of(item) ?? 0), 0);
const largest = (items, of) =>
  items.reduce((most, item) => Math.max(most, Number(of(item) ?? 0)), 0);

function groupBy(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item)).push(item);
  return groups;
}

// Light enough for dark text, and strong enough for either background.
const PALETTE = [
  "#6ea3f5",
  "#f5a25d",
  "#5fc79a",
  "#e987b4",
  "#b196f0",
  "#e3c552",
  "#5cc4d8",
  "#f08a80",
  "#a5c765",
  "#c9a488",
];
const NEUTRAL = "#a9b2c2";
// The first kernels have a colour each, and the others greyish ones.
const colourAt = (index) => PALETTE[index] ?? `hsl(${(index * 47) % 360} 16% 70%)`;
const swatch = (colour) => el("span.swatch", { style: `background:${colour}` });
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const tip = el("div.tip", { hidden: true });

function showTip(event, content) {
  tip.hidden = !content;
  if (!content) return;
  put(tip, content);
  const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8);
  const below = event.clientY + 18;
  const top =
    below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10;
  Object.assign(tip.style, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px` });
}

// Reads base64 of numbers that take seven bits to a byte, the lowest first.
function numberReader(base64) {
  const bytes = atob(base64);
  let at = 0;
  return () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes.charCodeAt(at++);
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
}
