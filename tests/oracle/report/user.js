// Uses a report as a visitor does. The test calls `act` with one of the scenarios, and reads what it has seen.

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
/** @param {string} selector */
const texts = (selector) => all(selector).map((node) => node.textContent ?? "");
/** @param {string} selector */
const shown = (selector) => all(selector).map((node) => node.innerText).join("\n");
/** @type {(selector: string, text: string) => HTMLElement} */
const saying = (selector, text) => all(selector).filter((node) => node.textContent?.includes(text))[0];
const settled = () => new Promise((done) => setTimeout(done, 20));

/** @param {() => void} move */
async function go(move) {
  const moved = new Promise((done) => addEventListener("popstate", done, { once: true }));
  move();
  await moved;
  await settled();
}

/** @type {(id: string, value: string, event: string) => string[]} */
function enter(id, value, event) {
  const field = /** @type {HTMLInputElement} */ (document.getElementById(id));
  field.value = value;
  field.dispatchEvent(new Event(event));
  return texts("#results a");
}

/** @param {string} query */
const find = (query) => enter("search", query, "input");

/** @param {string} name */
async function open(name) {
  find(name);
  await go(() => all("#search")[0].dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" })));
}

async function unfold() {
  for (const details of all("details")) details.setAttribute("open", "");
  await settled();
}

export const glance = async () => ({ title: shown("h1") });

export async function followCaller() {
  await open("CALLER");
  await go(() => all("section:last-child a")[0].click());
  await unfold();
  return { title: texts("h1")[0], text: texts("main")[0], injected: all("img, b").length };
}

export async function tour() {
  /** @type {Record<string, unknown>} */
  const seen = { title: shown("h1"), overview: shown("main") };
  /** @type {string[]} */
  const overflows = [];
  const measure = () => document.documentElement.scrollWidth > innerWidth && overflows.push(location.hash);
  measure();

  await go(() => saying("nav a", "Functions").click());
  Object.assign(seen, { allocating: enter("show", "1@alloc", "change"), freeing: enter("show", "1nofree", "change") });
  enter("show", "", "change");
  Object.assign(seen, { byName: find("total"), byPattern: find("re*e"), byFile: find("bits/move.h") });

  find("weigh");
  Object.assign(seen, { instances: shown("#results"), instanceAddresses: new Set(all("#results a").map((a) => a.getAttribute("href"))).size });
  measure();
  await open("weigh");
  measure();

  await open("count");
  const callers = () => all("section:first-child li a");
  Object.assign(seen, { callersAtFirst: callers().length, more: shown("section button") });
  saying("section button", "Show all").click();
  const link = callers()[300];
  const state = () => ({ scroll: scrollY, focus: document.activeElement?.textContent, count: callers().length });
  link.focus();
  Object.assign(seen, { callersOnRequest: callers().length, left: state() });
  await go(() => link.click());
  seen.focusAfterLink = document.activeElement?.tagName;
  await go(() => history.back());
  seen.returned = state();

  await open("steps");
  await unfold();
  seen.grounds = saying("details", "nofree").querySelectorAll("li").length;

  const empty = [];
  for (const name of ["close_books", "main", "checkout"]) {
    await open(name);
    await unfold();
    empty.push(...all("details").filter((it) => !it.textContent?.slice(it.firstChild?.textContent?.length).trim()));
    if (name === "close_books") seen.facts = shown("summary");
    measure();
  }
  Object.assign(seen, { emptyReasons: empty.map((it) => it.textContent), address: location.hash });
  seen.chain = saying("details", "reaches @alloc").innerText;

  await go(() => saying("nav a", "Legend").click());
  measure();
  return { ...seen, legend: shown("main"), overflows };
}

/** @param {() => Promise<object>} scenario */
export async function act(scenario) {
  const seen = await scenario().catch((error) => ({ error: String(error.stack) }));
  const bytes = new TextEncoder().encode(JSON.stringify(seen));
  document.body.replaceChildren(`SEEN${btoa(String.fromCharCode(...bytes))} `);
}
