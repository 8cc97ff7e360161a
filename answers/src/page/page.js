// Draws the report from its data. Names come from the user's program, so they only ever become text nodes.

/**
 * @typedef {[owner: number, text: number, other: number, file: number, line: number, next: number]} Link
 * @typedef {[fact: number, verdict: 0 | 1 | 2, chain: number, doubt: number]} Answer
 * @typedef {{ name: string, whole?: string, symbol?: string, place: [number, number], state: string,
 *   facts: Answer[], calls: number[], sets: number[], unknown: number }} Definition
 * @typedef {{ title: string, summary: string, texts: string[], functions: Definition[], links: Link[],
 *   sets: number[][] }} Data
 * @typedef {{ label: string, index?: number, isIndirect?: boolean }} Neighbour
 */

const MAX_RESULTS = 200;
const MAX_DRAWN = 14;
const MAX_LISTED = 500;
const MAX_LABEL = 34;
const BOX = { width: 270, height: 24, gap: 85, pitch: 30 };
const VERDICTS = [
  { style: "holds", text: "holds" },
  { style: "broken", text: "does not hold: it does this" },
  { style: "undecided", text: "could not be ruled out" },
];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const keys = data.functions.map((f) => `${f.whole ?? f.name} ${f.symbol ?? ""}`.toLowerCase());

/**
 * @param {Element} node
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => Element} */
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {number} index */
function linkTo(index) {
  const { name, whole } = data.functions[index];
  return html("a", { href: `#${index}`, title: whole ?? name }, name);
}

/** @type {(file: number, line: number) => string} */
const place = (file, line) => (file < 0 ? "" : `${data.texts[file]}${line > 0 ? `:${line}` : ""}`);

/** @param {number} first */
function chain(first) {
  const list = html("ol", {});
  for (let at = first; at >= 0; at = data.links[at][5]) {
    const [owner, text, other, file, line] = data.links[at];
    const [before, after] = data.texts[text].split("{}");
    const rest = after === undefined ? [] : [other < 0 ? "it" : linkTo(other), after];
    list.append(html("li", {}, linkTo(owner), ` ${before}`, ...rest, " ", html("span", { class: "faint" }, place(file, line))));
  }
  return list;
}

/** @param {Answer} answer */
function explanation([fact, verdict, first, doubt]) {
  const { style, text } = VERDICTS[verdict];
  const title = html("summary", {}, html("code", {}, data.texts[fact]), " ", html("span", { class: style }, text));
  const nearer = doubt < 0 ? [] : [html("p", { class: "faint" }, "And, nearer, this is in doubt:"), chain(doubt)];
  return html("details", verdict === 0 ? {} : { open: "" }, title, chain(first), ...nearer);
}

/**
 * @param {number} index
 * @returns {[Neighbour[], Neighbour[]]} its callers and its callees
 */
function neighbours(index) {
  /** @type {(isIndirect: boolean) => (index: number) => Neighbour} */
  const neighbour = (isIndirect) => (index) => ({ label: data.functions[index].name, index, isIndirect });
  const isMember = data.sets.map((set) => set.includes(index));
  const callers = data.functions.flatMap((f, at) => {
    const isDirect = f.calls.includes(index);
    return isDirect || f.sets.some((set) => isMember[set]) ? [neighbour(!isDirect)(at)] : [];
  });
  const { calls, sets, unknown } = data.functions[index];
  const targets = [...new Set(sets.flatMap((set) => data.sets[set]))];
  const blind = unknown > 0 ? [{ label: `unknown targets (${unknown})`, isIndirect: true }] : [];
  return [callers, [...blind, ...calls.map(neighbour(false)), ...targets.map(neighbour(true))]];
}

/** @type {(neighbour: Neighbour, x: number, y: number) => Element} */
function box({ label, index }, x, y) {
  const short = label.length > MAX_LABEL ? `…${label.slice(1 - MAX_LABEL)}` : label;
  const frame = svg("rect", { x, y: y - BOX.height / 2, width: BOX.width, height: BOX.height, rx: 4 });
  const parts = [svg("title", {}, label), frame, svg("text", { x: x + BOX.width / 2, y }, short)];
  return index === undefined ? svg("g", {}, ...parts) : svg("a", { href: `#${index}` }, ...parts);
}

/** @type {(name: string, sides: Neighbour[][]) => Element} */
function picture(name, sides) {
  const drawn = sides.map((side) =>
    side.length > MAX_DRAWN ? [...side.slice(0, MAX_DRAWN - 1), { label: `and ${side.length - MAX_DRAWN + 1} more` }] : side,
  );
  const height = Math.max(1, ...drawn.map((side) => side.length)) * BOX.pitch;
  const step = BOX.width + BOX.gap;
  const viewBox = `-2 0 ${2 * step + BOX.width + 4} ${height}`;
  const graph = svg("svg", { viewBox, role: "img", "aria-label": "Callers on the left, callees on the right" });
  drawn.forEach((side, column) => {
    side.forEach((neighbour, row) => {
      const y = height / 2 + (row - (side.length - 1) / 2) * BOX.pitch;
      const [x, from, to] = column === 0 ? [BOX.width, y, height / 2] : [step + BOX.width, height / 2, y];
      const [middle, end] = [x + BOX.gap / 2, x + BOX.gap];
      const curve = `M${x} ${from}C${middle} ${from} ${middle} ${to} ${end} ${to}`;
      graph.append(svg("path", { d: curve, class: neighbour.isIndirect ? "indirect" : "" }));
      graph.append(svg("path", { d: `M${end - 6} ${to - 4}l6 4l-6 4` }), box(neighbour, column * 2 * step, y));
    });
  });
  graph.append(svg("g", { class: "centre" }, box({ label: name }, step, height / 2)));
  return graph;
}

/** @type {(title: string, side: Neighbour[]) => Element[]} */
function fullList(title, side) {
  const items = side.slice(0, MAX_LISTED).map(({ label, index }) => html("li", {}, index === undefined ? label : linkTo(index)));
  const heading = side.length > MAX_LISTED ? `The first ${MAX_LISTED} of ${side.length}` : `All ${side.length}`;
  return side.length > MAX_DRAWN ? [html("details", {}, html("summary", {}, `${heading} ${title}`), html("ol", {}, ...items))] : [];
}

/** @param {number} index */
function describe(index) {
  const f = data.functions[index];
  const state = { declared: "It has no body here.", uncalled: "It is never called." }[f.state];
  const [callers, callees] = neighbours(index);
  return [
    html("h1", {}, f.whole ?? f.name),
    html("p", { class: "faint" }, [place(...f.place), f.symbol, state].filter(Boolean).join(" · ")),
    html("h2", {}, "Callers and callees"),
    picture(f.name, [callers, callees]),
    ...fullList("callers", callers),
    ...fullList("callees", callees),
    ...(f.facts.length > 0 ? [html("h2", {}, "Facts")] : []),
    ...f.facts.map(explanation),
  ];
}

function show() {
  const index = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : -1;
  const overview = () => [html("h1", {}, data.title), html("pre", {}, data.summary)];
  document.title = `${data.functions[index]?.name ?? data.title} · Attrium`;
  byId("main").replaceChildren(...(data.functions[index] ? describe(index) : overview()));
  byId("main").scrollTop = 0;
}

function filter() {
  const query = search.value.trim().toLowerCase();
  const words = query.split(/\s+/);
  const found = [...keys.keys()].filter((index) => words.every((word) => keys[index].includes(word)));
  /** @param {number} index */
  const rank = (index) => (data.functions[index].state === "declared" ? 1e6 : 0) + (query ? data.functions[index].name.length : 0);
  found.sort((a, b) => rank(a) - rank(b));
  const shown = found.length > MAX_RESULTS ? `The first ${MAX_RESULTS} of ` : "";
  byId("count").textContent = `${shown}${found.length} ${found.length === 1 ? "function" : "functions"}`;
  byId("results").replaceChildren(...found.slice(0, MAX_RESULTS).map((index) => html("li", {}, linkTo(index))));
}

search.addEventListener("input", filter);
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("results").querySelector("a")?.click();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});
window.addEventListener("hashchange", show);
filter();
show();
