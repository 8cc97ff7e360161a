// Draws the report from its data. Names come from the user's program, so they only ever become text nodes.

/**
 * @typedef {[owner: number, text: number, other: number, file: number, line: number, next: number]} Link
 * @typedef {[fact: number, verdict: 0 | 1 | 2, chain: number, doubt: number]} Answer
 * @typedef {{ name: string, whole?: string, suffix?: string, symbol?: string, place: [number, number], owner: number,
 *   unit: number, role?: string, state: string, reach: number[], facts: Answer[], calls: number[], groups: number[],
 *   unknown: number }} Definition
 * @typedef {{ file: string, line: number }} Place
 * @typedef {{ function: string, text: string, place: Place | null }} Step
 * @typedef {{ rule: string | null, function: string, demangled: string, requirement: string, verdict: string,
 *   message: string, chain: Step[], left_out: Step[], advice: string | null, excused?: boolean,
 *   stack_bytes?: number }} Finding
 * @typedef {{ title: string, is_closed: boolean, sets: string[], texts: string[], functions: Definition[], links: Link[],
 *   groups: number[][], rules: { results: Finding[] } | null, sources: Record<string, Record<number, string>> }} Data
 * @typedef {Node | string} Child
 */

/** How many items a list shows at first, and how many more at each request. */
const PAGE = 100;
const [OWN, SYSTEM] = [0, 2];
const [HOLDS, BROKEN, UNDECIDED] = [0, 1, 2];
const STYLES = ["holds", "broken", "undecided"];
const REACH_WORDS = ["never reaches", "reaches", "may reach"];
const FACT_WORDS = ["proved", "does not hold", "not proved"];
const ROLES = { main: "Start", task: "Tasks and threads", interrupt: "Interrupt and signal handlers", function: "Public functions" };

/** @type {Record<string, string>} */
const SETS = {
  "@alloc": "takes memory from the heap, or gives it back",
  "@lock": "takes a lock or waits for another thread; allocating counts",
  "@block": "may put the thread to sleep: waits, sleeps, blocking locks and blocking I/O",
  "@io": "uses files, devices or other processes",
  "@file": "opens or changes files by name",
  "@network": "uses sockets, or looks up a host",
  "@process": "starts or signals processes",
  "@environment": "reads or sets environment variables",
  "@panic": "starts a Rust panic; what the panic then does is counted under no other set",
  "@abort": "ends the process abnormally: abort, a failed assertion or a trap",
  "@recursion": "is on a cycle of calls",
  "@signal-unsafe": "is a library function that must not be called in a signal handler",
};

/** @type {Record<string, string>} */
const FACTS = {
  nounwind: "lets no exception out",
  nofree: "frees no memory",
  nosync: "does not synchronise with another thread",
  norecurse: "is never entered again while it runs",
  willreturn: "always ends",
  mustprogress: "does not loop for ever without an effect",
  noreturn: "never returns",
  memory: "touches only the memory listed",
  captures: "keeps no more of the pointer than is listed",
  readnone: "does not access memory through the pointer",
  readonly: "does not write through the pointer",
  writeonly: "does not read through the pointer",
  initializes: "writes these bytes before it reads them",
  noalias: "is the only way to its object",
  nonnull: "is never null",
  noundef: "is always initialised",
  dereferenceable: "points to at least so many bytes",
  dereferenceable_or_null: "is null, or points to at least so many bytes",
  align: "is aligned to so many bytes",
  range: "is at least the first number, and below the second",
  nofpclass: "is none of these kinds of floating-point value",
  returned: "is the function's result too",
};

// The data

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const all = data.functions.filter((f) => !f.name.startsWith("llvm."));
const findings = data.rules?.results ?? [];

/** What stands for a function in an address. It is made of names, so it outlives a change to the program.
 * @param {Definition} f */
const idOf = (f) => `${f.whole ?? f.name}${f.suffix ? ` @${f.suffix}` : ""}`;
const byAddress = new Map(data.functions.map((f) => [idOf(f), f]));
const bySymbol = new Map(data.functions.map((f) => [f.symbol ?? f.whole ?? f.name, f]));

/** @type {(f: Definition, set: number) => number} */
const reachOf = (f, set) => (f.reach[set] < 0 ? HOLDS : BROKEN + (f.reach[set] % 2));

/** @param {Definition} f */
const fileOf = (f) => data.texts[f.place[0]] ?? "";

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
const capitalised = (text) => text.replace(/^could not/, "A breach could not").replace(/^./, (first) => first.toUpperCase());

/** @param {string} label as in `%p: captures(none)` */
const kindOf = (label) => label.replace(/^(result|%.*?): (?=[a-z_]+(\(|$| \d))/, "").split(/[( ]/)[0];

// The parts of a view

/** @type {(tag: string, attributes: Record<string, string>, ...children: Child[]) => HTMLElement} */
function html(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** @type {(...children: Child[]) => HTMLElement} */
const note = (...children) => html("p", { class: "faint" }, ...children);

/** @type {(verdict: number, text: string) => HTMLElement} */
const chip = (verdict, text) => html("span", { class: `chip ${STYLES[verdict]}` }, text);

/** @param {Record<string, string>} filters */
const listAddress = (filters) => `#list?${new URLSearchParams(filters)}`;

/** @param {Definition} f */
const linkTo = (f) => html("a", { class: "name", href: `#function/${encodeURIComponent(idOf(f))}`, title: idOf(f) }, f.name);

/** @type {(file: string, line: number) => Child} */
function place(file, line) {
  const text = `${file.replace(/^\/rustc\/\w+\//, "")}${line > 0 ? `:${line}` : ""}`;
  return file ? html("span", { class: "place" }, text) : "";
}

/** @type {(file: string, line: number) => Child} */
function quote(file, line) {
  const text = Object.hasOwn(data.sources, file) ? data.sources[file][line] : "";
  return text ? html("pre", {}, text) : "";
}

/**
 * A list that starts with one page, and says how much more there is.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Child[]} draw
 */
function paged(items, draw, list = html("ul", { class: "rows" })) {
  const [more, rest] = [html("button", { class: "more" }), html("button", { class: "more" }, `Show all ${items.length}`)];
  /** @type {(count: number, isAskedFor: boolean) => void} */
  const add = (count, isAskedFor) => {
    const start = list.children.length;
    for (const item of items.slice(start, start + count)) list.append(html("li", {}, ...draw(item)));
    const left = items.length - list.children.length;
    more.textContent = `Show ${Math.min(PAGE, left)} more of the ${left} left`;
    more.hidden = left === 0;
    rest.hidden = left <= PAGE;
    if (isAskedFor) /** @type {HTMLElement | null} */ (list.children[start].querySelector("summary, a"))?.focus();
  };
  more.addEventListener("click", () => add(PAGE, true));
  rest.addEventListener("click", () => add(items.length, true));
  add(PAGE, false);
  return html("div", {}, list, ...(items.length > PAGE ? [more, rest] : []));
}

/** Its contents are drawn when it is first opened.
 * @type {(title: Child[], draw: () => Child[], isOpen?: boolean) => HTMLElement} */
function folded(title, draw, isOpen = false) {
  const details = html("details", isOpen ? { open: "" } : {}, html("summary", {}, ...title), ...(isOpen ? draw() : []));
  if (!isOpen) details.addEventListener("toggle", () => details.append(...draw()), { once: true });
  return details;
}

/** @param {number} first */
function linksFrom(first) {
  const links = [];
  for (let at = first; at >= 0; at = data.links[at][5]) links.push(data.links[at]);
  return links;
}

/** @type {(link: Link, name: (f: Definition) => Child) => Child[]} */
function sentence([owner, text, other], name) {
  const [before, ...after] = data.texts[text].split("{}");
  const rest = after.length === 0 ? [] : [other < 0 ? "it" : name(data.functions[other]), after.join("{}")];
  return [name(data.functions[owner]), ` ${before}`, ...rest];
}

/**
 * The steps of a chain. Those inside the system's libraries that lead up to its last are folded.
 * @template T
 * @param {T[]} steps
 * @param {(step: T) => Child[]} draw
 * @param {(step: T) => Definition | undefined} functionOf
 */
function numbered(steps, draw, functionOf) {
  let start = steps.length - 1;
  while (start > 1 && functionOf(steps[start - 1])?.owner === SYSTEM) start--;
  const inside = steps.slice(start, -1);
  const fold = () => [folded([html("span", { class: "faint" }, `${inside.length} steps inside the standard library`)], () => [paged(inside, draw)])];
  const items = steps.map((step) => () => draw(step));
  if (inside.length > 1) items.splice(start, inside.length, fold);
  return paged(items, (item) => item(), html("ol", { class: "chain" }));
}

/** @type {(first: number, ifEmpty?: string) => HTMLElement} */
function chain(first, ifEmpty = "") {
  /** @param {Link} link */
  const draw = (link) => {
    const file = data.texts[link[3]] ?? "";
    return [...sentence(link, linkTo), " ", place(file, link[4]), quote(file, link[4])];
  };
  return first < 0 ? note(ifEmpty) : numbered(linksFrom(first), draw, (link) => data.functions[link[0]]);
}

/** @param {Step[]} steps */
function chainOfFinding(steps) {
  /** @param {Step} step */
  const draw = ({ function: symbol, text, place: at }) => {
    const f = bySymbol.get(symbol);
    const words = f && text.startsWith(f.name) ? [linkTo(f), text.slice(f.name.length)] : [text];
    return at ? [...words, " ", place(at.file, at.line), quote(at.file, at.line)] : words;
  };
  return numbered(steps, draw, (step) => bySymbol.get(step.function));
}

/** @type {(finding: Finding, isOpen: boolean) => HTMLElement} */
function result(finding, isOpen) {
  const [f, holds] = [bySymbol.get(finding.function), finding.verdict === "holds"];
  const failure = finding.verdict === "undecided" ? chip(UNDECIDED, "not proved") : chip(BROKEN, "fails");
  const mark = holds ? chip(HOLDS, "passes") : finding.excused ? chip(UNDECIDED, "known") : failure;
  const name = html("span", { class: "faint" }, finding.rule ? ` (${finding.rule})` : "");
  const demand = finding.requirement.replace(/^(never |)(call|receive|use)s /, "must $1$2 ").replace(/^(?!must )/, "must be ");
  const title = [mark, " ", f ? linkTo(f) : html("code", {}, finding.demangled), ` ${demand}`, name];
  const proof = finding.stack_bytes === undefined ? "It is proved." : `Its bound is ${finding.stack_bytes} bytes.`;
  const leftOut = " Paths that abort are left out, such as this one:";
  const reason = `${finding.excused ? "The baseline lists this. " : ""}${capitalised(finding.message)}${finding.chain.length > 0 ? ", by these calls:" : "."}`;
  const draw = () => [
    note(holds ? proof + (finding.left_out.length > 0 ? leftOut : "") : reason),
    chainOfFinding(holds ? finding.left_out : finding.chain),
    finding.advice ? note(`Hint: ${finding.advice}.`) : "",
  ];
  return folded(title, draw, isOpen);
}

/** Failures come first, and the first of them is open.
 * @param {Finding[]} some */
function results(some) {
  /** @param {Finding} finding */
  const rank = (finding) => (finding.verdict === "holds" ? 2 : Number(Boolean(finding.excused)));
  const sorted = [...some].sort((a, b) => rank(a) - rank(b));
  const counts = ["failing", "known from the baseline", "passing"].map((word, at) => `${sorted.filter((it) => rank(it) === at).length} ${word}`);
  const summary = note(`${counts.filter((text) => !text.startsWith("0 ")).join(", ")}.`);
  return [html("h2", {}, "Rules"), summary, paged(sorted, (it) => [result(it, it === sorted[0] && rank(it) === 0)])];
}

/** @param {Definition} f */
function reachChips(f) {
  if (f.state === "declared") return [html("span", { class: "faint" }, "has no body here")];
  const [sure, possible] = [BROKEN, UNDECIDED].map((verdict) => data.sets.filter((_, set) => reachOf(f, set) === verdict));
  const isBlind = possible.length > 3 && sure.length + possible.length === data.sets.length;
  const doubts = isBlind ? [`may reach any ${sure.length > 0 ? "other " : ""}set`] : possible.map((set) => `${set}?`);
  const chips = [...sure.map((set) => chip(BROKEN, set)), ...doubts.map((text) => chip(UNDECIDED, text))];
  return chips.length > 0 ? chips : [chip(HOLDS, "reaches no set")];
}

/** A function with what tells it from its namesakes.
 * @param {Definition} f */
function label(f) {
  const whole = f.whole && !f.whole.startsWith(`${f.name}()`) ? html("div", { class: "name faint" }, f.whole) : "";
  return [linkTo(f), " ", place(fileOf(f), f.place[1]), f.state === "uncalled" ? html("span", { class: "faint" }, " never called") : "", whole];
}

/** @param {Definition} f */
const row = (f) => [html("div", { class: "row" }, html("div", {}, ...label(f)), html("div", {}, ...reachChips(f)))];

/** @type {(text: string, style?: string) => HTMLElement} */
const heading = (text, style = "") => html("h1", { tabindex: "-1", class: style }, text);

// The views

/** Which sets each crate or directory can reach. */
function matrix() {
  /** @type {Map<number, number[]>} */
  const units = new Map();
  for (const f of all.filter((f) => f.unit >= 0 && f.state === "called").sort((a, b) => a.owner - b.owner)) {
    const worst = units.get(f.unit) ?? data.sets.map(() => HOLDS);
    units.set(f.unit, worst.map((known, set) => (known === BROKEN ? known : reachOf(f, set) || known)));
  }
  /** @type {(unit: string, verdict: number, set: number) => HTMLElement} */
  const cell = (unit, verdict, set) => {
    const href = listAddress({ unit, show: `${verdict}${data.sets[set]}` });
    return html("td", {}, html("a", { class: STYLES[verdict], href }, ["no", "yes", "maybe"][verdict]));
  };
  const rows = [...units].map(([unit, worst]) => {
    const name = html("th", { scope: "row" }, html("a", { href: listAddress({ unit: data.texts[unit] }) }, data.texts[unit]));
    return html("tr", {}, name, ...worst.map((verdict, set) => cell(data.texts[unit], verdict, set)));
  });
  const head = html("tr", {}, html("td", {}), ...data.sets.map((set) => html("th", { title: SETS[set] }, set)));
  const table = html("table", { class: "matrix" }, html("thead", {}, head), html("tbody", {}, ...rows));
  return rows.length > 0 ? [html("h2", {}, "What each crate or directory can reach"), html("div", { class: "scrolls" }, table)] : [];
}

function overview() {
  const own = all.filter((f) => f.owner === OWN);
  const entries = Object.entries(ROLES).flatMap(([role, title]) => {
    const some = all.filter((f) => f.role === role);
    return some.length > 0 ? [html("h3", {}, title), paged(some, row)] : [];
  });
  const world = data.is_closed ? "It was analysed as a whole program." : "Outside code was taken to call any visible function.";
  const key = [chip(BROKEN, "@set"), "known calls lead there; ", chip(UNDECIDED, "@set?"), "that could not be ruled out. A set that is not shown is proved out of reach. "];
  return [
    heading(data.title),
    html("p", {}, "Attrium has followed the calls of ", html("a", { href: listAddress({ own: "1" }) }, `this project's ${counted(own.length, "function")}`), `. ${world}`),
    ...(data.rules ? results(findings) : []),
    html("h2", {}, "Entries, and what each can reach"),
    ...(entries.length > 0 ? [note(...key, html("a", { href: "#legend" }, "What the sets mean")), ...entries] : [note("The program has no entry.")]),
    ...matrix(),
  ];
}

/** @type {(f: Definition, set: number) => Child[]} */
function reachRow(f, set) {
  const [verdict, first] = [reachOf(f, set), f.reach[set] >> 1];
  const cause = sentence(/** @type {Link} */ (linksFrom(first).at(-1)), (it) => it.name);
  const title = [chip(verdict, `${REACH_WORDS[verdict]} ${data.sets[set]}`), " ", html("span", { class: "faint" }, ...cause)];
  return [folded(title, () => [chain(first)])];
}

/** @param {Answer} answer */
function factRow([fact, verdict, first, doubt]) {
  const [text, meaning] = [data.texts[fact], FACTS[kindOf(data.texts[fact])]];
  const title = [chip(verdict, FACT_WORDS[verdict]), " ", html("code", {}, text), html("span", { class: "faint" }, meaning ? ` (${meaning})` : "")];
  const ifEmpty = verdict === HOLDS ? "The input's attributes say so." : "No one instruction is the cause: the analysis is at its limits here.";
  const nearer = () => (doubt < 0 ? [] : [note("And, nearer, this is in doubt:"), chain(doubt)]);
  return [folded(title, () => [chain(first, ifEmpty), ...nearer()])];
}

/** @param {Definition} f */
function neighbours(f) {
  const index = data.functions.indexOf(f);
  const isMember = data.groups.map((group) => group.includes(index));
  /** @type {(title: string, direct: Definition[], indirect: Definition[], rest: Child) => HTMLElement} */
  const side = (title, direct, indirect, rest) => {
    const named = new Set(direct);
    const some = [...new Set([...direct, ...indirect])].sort((a, b) => a.owner - b.owner);
    const list = paged(some, (it) => [named.has(it) ? "" : html("span", { class: "faint" }, "through a pointer: "), ...label(it)]);
    return html("section", {}, html("h2", {}, `${title} (${some.length})`), list, rest);
  };
  const callers = side("Called by", all.filter((it) => it.calls.includes(index)), all.filter((it) => it.groups.some((group) => isMember[group])), "");
  const targets = f.groups.flatMap((group) => data.groups[group]).map((at) => data.functions[at]);
  const blind = f.unknown > 0 ? note(`It also has ${counted(f.unknown, "call")} through a pointer whose targets are not known.`) : "";
  return html("div", { class: "columns" }, callers, f.state === "declared" ? "" : side("Calls", f.calls.map((at) => data.functions[at]), targets, blind));
}

/** @param {Definition} f */
function describe(f) {
  const state = { declared: "It has no body here.", uncalled: "It is never called." }[f.state] ?? "";
  const own = findings.filter((finding) => bySymbol.get(finding.function) === f);
  const [never, ...reached] = [HOLDS, BROKEN, UNDECIDED].map((verdict) => [...f.reach.keys()].filter((set) => reachOf(f, set) === verdict));
  const reach = [
    html("h2", {}, "What it can reach"),
    paged(reached.flat(), (set) => reachRow(f, set)),
    never.length > 0 ? html("p", {}, "It never reaches ", ...never.map((set) => chip(HOLDS, data.sets[set]))) : "",
  ];
  return [
    heading(f.name, "name"),
    f.whole ? html("p", { class: "name" }, f.whole) : "",
    html("p", {}, place(fileOf(f), f.place[1]), ` ${state}`),
    quote(fileOf(f), f.place[1]),
    ...(own.length > 0 ? results(own) : []),
    ...(f.reach.length > 0 ? reach : []),
    neighbours(f),
    ...(f.facts.length > 0 ? [html("h2", {}, "Facts"), paged(f.facts, factRow)] : []),
    f.symbol ? html("p", { class: "faint" }, "Its symbol is ", html("code", {}, f.symbol)) : "",
  ];
}

/** @type {Map<Definition, { names: string[], file: string }>} */
const keys = new Map();

/**
 * How well a function matches one word, from 0 for its very name; or Infinity.
 * @param {string} word
 * @returns {(f: Definition) => number}
 */
function matcher(word) {
  const text = word.toLowerCase();
  const glob = text.replace(/[^\w*?]/g, "\\$&").replace(/\*+/g, ".*").replaceAll("?", ".");
  const pattern = /[*?]/.test(text) ? new RegExp(`(^|::|/)${glob}$`) : null;
  return (f) => {
    if (!keys.has(f)) keys.set(f, { names: [f.name, f.whole ?? "", f.symbol ?? ""].map((it) => it.toLowerCase()), file: fileOf(f).toLowerCase() });
    const { names, file } = keys.get(f) ?? { names: [], file: "" };
    if (f.name === word) return 0;
    if (names.includes(text)) return 1;
    if (names[0].endsWith(`::${text}`)) return 2;
    if (pattern?.test(names[0]) || names[0].includes(text)) return 3;
    return [file, ...names].some((name) => name.includes(text) || pattern?.test(name)) ? 4 : Infinity;
  };
}

/** @param {URLSearchParams} filters */
function matching(filters) {
  const [query, show, unit] = [filters.get("q")?.trim() ?? "", filters.get("show") ?? "", filters.get("unit")];
  const [verdict, topic] = [Number(show[0]), show.slice(1)];
  const words = query.split(/\s+/).filter(Boolean);
  const [wanted, matchers] = [words.filter((word) => word in SETS), words.filter((word) => !(word in SETS)).map(matcher)];
  /** @param {Definition} f */
  const isShown = (f) =>
    topic in SETS
      ? f.reach.length > 0 && reachOf(f, data.sets.indexOf(topic)) === verdict
      : !show || f.facts.some((answer) => answer[1] === verdict && data.texts[answer[0]] === topic);
  const kept = all
    .filter((f) => isShown(f) && (!filters.has("own") || f.owner === OWN) && (unit === null || data.texts[f.unit] === unit))
    .filter((f) => wanted.every((set) => f.reach[data.sets.indexOf(set)] >= 0));
  const ranked = kept.map((f) => ({ f, rank: f.whole === query ? 0 : Math.max(0, ...matchers.map((it) => it(f))) }));
  /** @type {(a: Definition, b: Definition) => number} */
  const byPlace = (a, b) => Number(fileOf(a) > fileOf(b)) - Number(fileOf(a) < fileOf(b)) || a.place[1] - b.place[1];
  const sorted = ranked.filter((it) => it.rank < Infinity).sort((a, b) => a.rank - b.rank || a.f.owner - b.f.owner || byPlace(a.f, b.f));
  return sorted.map((it) => it.f);
}

/** The facts about whole functions that the program has, for the filter. */
const factNames = [...new Set(all.flatMap((f) => f.facts.map((answer) => answer[0])))]
  .map((text) => data.texts[text])
  .filter((text) => /^[a-z]+$|^memory\((read|none)\)$/.test(text))
  .sort();

/** @type {(filters: URLSearchParams, preface?: Child) => Child[]} */
function list(filters, preface = "") {
  const [count, rows] = [html("p", { id: "count", role: "status" }), html("div", { id: "results" })];
  const fill = () => {
    const found = matching(filters);
    count.textContent = `${counted(found.length, "function")}${filters.has("unit") ? ` in ${filters.get("unit")}` : ""}`;
    rows.replaceChildren(paged(found, row));
  };
  /** @type {(name: string, value: string) => void} */
  const change = (name, value) => {
    if (value) filters.set(name, value);
    else filters.delete(name);
    history.replaceState(history.state, "", `#list?${filters}`);
    fill();
  };
  /** @type {(title: string, verdict: number, topics: string[], words: string[]) => HTMLElement} */
  const group = (title, verdict, topics, words) =>
    html("optgroup", { label: title }, ...topics.map((topic) => html("option", { value: `${verdict}${topic}` }, `${words[verdict]} ${topic}`)));
  const select = /** @type {HTMLSelectElement} */ (html("select", { id: "show" }, html("option", { value: "" }, "any function")));
  for (const verdict of [BROKEN, UNDECIDED, HOLDS]) select.append(group(REACH_WORDS[verdict], verdict, data.sets, REACH_WORDS));
  for (const verdict of [HOLDS, BROKEN, UNDECIDED]) select.append(group(FACT_WORDS[verdict], verdict, factNames, FACT_WORDS.map((it) => `${it}:`)));
  select.value = filters.get("show") ?? "";
  select.addEventListener("change", () => change("show", select.value));
  const own = /** @type {HTMLInputElement} */ (html("input", { id: "own", type: "checkbox" }));
  own.checked = filters.has("own");
  own.addEventListener("change", () => change("own", own.checked ? "1" : ""));
  fill();
  const controls = html("div", { class: "filters" }, html("label", {}, "Show ", select), html("label", {}, own, " Only this project's code"));
  return [heading("Functions"), preface, controls, count, rows];
}

function legend() {
  /** @param {[Child, string][]} rows */
  const table = (rows) => html("table", {}, html("tbody", {}, ...rows.map(([term, text]) => html("tr", {}, html("th", {}, term), html("td", {}, text)))));
  /** @param {Record<string, string>} meanings */
  const terms = (meanings) => table(Object.entries(meanings).map(([term, text]) => [html("code", {}, term), text]));
  return [
    heading("Legend"),
    html("h2", {}, "Verdicts"),
    table([
      [chip(HOLDS, "never reaches, proved, passes"), "It is true of every run that has no undefined behaviour."],
      [chip(BROKEN, "reaches, does not hold, fails"), "A chain of calls, each with one known target, leads to the cause. No input is known that takes that way."],
      [chip(UNDECIDED, "may reach, not proved"), "The chain ends in code that Attrium cannot see into, or passes a call with several targets."],
    ]),
    html("h2", {}, "Sets"),
    note("A function reaches a set if it calls, even through others, one that does this. Paths that can only end in an abort count for @abort and @panic alone."),
    terms(SETS),
    html("h2", {}, "Facts"),
    note("These are LLVM's attributes. One that follows a name, as in “%p: nonnull”, is about that argument."),
    terms(FACTS),
    html("h2", {}, "Search"),
    html("p", {}, "Each word must be in a function's name or file. In a word, * stands for any text and ? for one character. A set, as in “@alloc parse*”, keeps the functions that may reach it."),
  ];
}

// Moving between views

/** @type {(text: string) => string} */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const filtersNow = () => new URLSearchParams(location.hash.startsWith("#list?") ? location.hash.slice(6) : "");

function view() {
  if (location.hash.startsWith("#list")) return list(filtersNow());
  if (location.hash === "#legend") return legend();
  if (!location.hash.startsWith("#function/")) return overview();
  const id = decoded(location.hash.slice("#function/".length));
  const name = id.split(" @")[0];
  const f = byAddress.get(id) ?? byAddress.get(name);
  return f ? describe(f) : list(new URLSearchParams({ q: name.split(/[(<]/)[0] }), html("p", {}, `This report has no function ${id}. These are the nearest.`));
}

/** Each entry of the history keeps its view as it was left: what is open, the place, and the focus.
 * @typedef {{ node: HTMLElement, scroll: number, focus: Element | null }} Visit
 * @type {Map<string, Visit>} */
const visits = new Map();
/** @type {Visit | undefined} */
let current;

/** @param {boolean} takesFocus */
function show(takesFocus) {
  const known = visits.get(history.state);
  if (!known) history.replaceState(`${performance.timeOrigin} ${performance.now()} ${visits.size}`, "");
  current = known ?? { node: html("div", {}, ...view()), scroll: 0, focus: null };
  visits.set(history.state, current);
  byId("main").replaceChildren(current.node);
  const title = /** @type {HTMLElement} */ (current.node.querySelector("h1"));
  document.title = [...new Set([title.textContent, data.title, "Attrium"])].join(" · ");
  scrollTo(0, current.scroll);
  if (takesFocus) {
    search.value = filtersNow().get("q") ?? "";
    /** @type {HTMLElement} */ (current.focus?.isConnected ? current.focus : title).focus({ preventScroll: true });
  }
}

/** Notes where the present view is left. The browser may scroll before it tells of a move, so this comes early. */
function remember() {
  if (current && visits.get(history.state) === current) Object.assign(current, { scroll: scrollY, focus: document.activeElement });
}

search.addEventListener("input", () => {
  const filters = filtersNow();
  // A search is for a function wherever it is, unless the reader says otherwise.
  if (!filters.has("q")) filters.delete("own");
  filters.set("q", search.value);
  remember();
  if (location.hash.startsWith("#list")) visits.delete(history.state);
  history[location.hash.startsWith("#list") ? "replaceState" : "pushState"](null, "", `#list?${filters}`);
  show(false);
});
search.addEventListener("keydown", (event) => {
  const first = /** @type {HTMLElement | null} */ (document.querySelector("#results a"));
  if (event.key === "Enter") first?.click();
  if (event.key === "ArrowDown") first?.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.select();
  }
});
for (const event of ["click", "focusin", "scroll"]) document.addEventListener(event, remember, true);
history.scrollRestoration = "manual";
window.addEventListener("popstate", () => show(true));
search.value = filtersNow().get("q") ?? "";
show(false);
