// The list at the side: the entries that the filters let through, in the order that was chosen, and their count.
import { byId, capital, element, on, oncePerFrame, tell } from "./dom.js";
import { readOnly } from "./source.js";
import { colourOf, current, inTimeOrder, isConfirmed, isOpen, nameOf, state, wayOf, withLatestChange } from "./state.js";
import { stamp } from "./time.js";
import { choose, goTo } from "./view.js";

const FILTERS = {
  all: entry => entry.status !== "withdrawn",
  proposal: isOpen,
  renewed: entry => entry.change !== null,
  moved: entry => entry.change === "moved",
  came: entry => entry.change === "came",
  went: entry => entry.change === "went",
  confirmed: isConfirmed,
  changed: entry => entry.status === "corrected" || entry.status === "added",
  unsure: entry => entry.status === "unsure",
  rejected: entry => entry.status === "rejected",
  flagged: entry => entry.flags.length > 0,
  noted: entry => entry.note !== "",
  conflict: entry => state.inConflict.has(entry.id),
};

let ranks = new Map();
// Where the model is not calibrated, the wider its intervals the less.
const widthOf = interval => (interval ? interval[1] - interval[0] : 0);
const confidenceOf = ({ proposed }) => proposed?.confidence ?? -widthOf(proposed?.start_interval) - widthOf(proposed?.stop_interval);
const byConfidence = (a, b) => confidenceOf(a) - confidenceOf(b) || inTimeOrder(a, b);
// What was decided comes first, in that order; then what the acquisition function wants.
const turnOf = entry => (entry.decided_at ? -1 : ranks.get(entry.id) ?? ranks.size);
const ORDERS = {
  wanted: (a, b) => turnOf(a) - turnOf(b) || a.decided_at - b.decided_at || byConfidence(a, b),
  confidence: byConfidence,
  time: inTimeOrder,
};
const choices = ["order", "show", "boundary"].map(byId), [order, show, boundary] = choices;

export let queue = [];
let sorted = [];

function filter() {
  const passes = FILTERS[show.value], region = Number(boundary.value);
  queue = sorted.filter(entry => passes(entry) && (!region || entry.region === region));
  tell("queue");
}

function sort() {
  sorted.sort(ORDERS[order.value]);
  filter();
  tell("order");
}

function lying(side, entry) {
  const compare = ORDERS[order.value];
  return other => !entry || side * compare(other, entry) > 0;
}

// These work for an entry that has just left the queue too.
export const after = entry => queue.find(lying(1, entry));
export const before = entry => queue.findLast(lying(-1, entry));

// Where a verdict on `entry` leads.
export function nextToDecide(entry) {
  const waits = other => isOpen(other) && other.id !== entry?.id, isLater = lying(1, entry);
  const next = queue.find(other => isLater(other) && waits(other)) ?? queue.find(waits);
  return next ?? (show.value === "all" ? undefined : after(entry));
}

export function switchOrder() {
  order.value = order.value === "time" ? order.options[0].value : "time";
  sort();
}

// Only the rows in sight exist, except on paper.
const HEIGHT = 28, SPARE = 8;
const SIGNS = { accepted: "\u2713", corrected: "\u270e", added: "+", rejected: "\u2715", unsure: "?", moved: "\u2194", came: "\u2605", went: "\u2212" };
export const CHANGES = { moved: "moved by learning", came: "new since learning", went: "withdrawn since learning" };
const list = byId("catalogue"), rows = byId("rows");
let printing = false;

function rowOf(entry, place) {
  const inConflict = state.inConflict.has(entry.id), cell = (className, ...text) => element("span", { className }, ...text);
  const kind = cell("kind", cell("name", nameOf(entry.region)), wayOf(entry) + (entry.note ? " *" : ""));
  const title = entry.note || CHANGES[entry.change] || entry.status;
  const row = element(
    "div", { className: inConflict ? "row conflict" : "row", role: "option", ariaSelected: String(entry.id === state.currentId), title },
    cell("sign", inConflict ? "!" : SIGNS[entry.change ?? entry.status] ?? ""), cell("time", stamp(entry.start).slice(0, 16)), kind,
    cell("score", entry.proposed?.confidence?.toFixed(2) ?? ""),
  );
  Object.assign(row.dataset, { entry: entry.id, status: entry.status, change: entry.change ?? "" });
  kind.style.borderColor = colourOf(entry.region);
  row.style.top = `${place * HEIGHT}px`;
  return row;
}

function drawRows() {
  rows.style.height = `${queue.length * HEIGHT}px`;
  const first = printing ? 0 : Math.max(Math.floor(list.scrollTop / HEIGHT) - SPARE, 0);
  const count = printing ? queue.length : Math.ceil(list.clientHeight / HEIGHT) + 2 * SPARE;
  rows.replaceChildren(...queue.slice(first, first + count).map((entry, at) => rowOf(entry, first + at)));
}

function reveal() {
  const top = HEIGHT * queue.findIndex(entry => entry.id === state.currentId);
  rows.style.height = `${queue.length * HEIGHT}px`;
  if (top >= 0 && (top < list.scrollTop || top + HEIGHT > list.scrollTop + list.clientHeight)) list.scrollTop = top - list.clientHeight / 3;
  drawRows();
}

export const tally = () => state.byTime.reduce((counts, { status, change }) => {
  for (const name of [status, change]) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}, {});

function drawCounter() {
  const counts = tally(), { proposal: left, unsure, withdrawn = 0 } = counts, total = state.byTime.length - withdrawn;
  const number = count => count.toLocaleString("en"), open = readOnly ? "not reviewed" : "left";
  const words = left ? `${number(left)} of ${number(total)} ${open}` : total ? `All ${number(total)} reviewed` : "No crossings";
  byId("counter").textContent = words + (unsure ? `, ${number(unsure)} unsure` : "");
  byId("meter").replaceChildren(...["accepted", "corrected", "added", "rejected", "unsure"].map(status => {
    const part = element("i");
    part.dataset.status = status;
    part.style.width = `${100 * (counts[status] ?? 0) / (total || 1)}%`;
    return part;
  }));
}

// The address holds the place, so that a reload comes back to it.
const remembered = new URLSearchParams(location.hash.slice(1));

function remember() {
  const place = { entry: state.currentId, ...Object.fromEntries(choices.map(one => [one.id, one.value])) };
  history.replaceState(null, "", `${location.href.split("#")[0]}#${new URLSearchParams(place)}`);
}

on("setting", () => {
  const { planet, title, names } = state.setting, boundaries = [1, 3].filter(region => names[region]);
  byId("title").textContent = `${title} \u00b7 ${planet}`;
  document.title = `${title} \u2013 freddie`;
  boundary.append(...boundaries.map(value => element("option", { value }, capital(names[value]))));
  boundary.hidden = boundaries.length < 2;
  if (readOnly) document.querySelectorAll("#filters .deciding").forEach(option => option.remove());
  for (const choice of choices) choice.selectedIndex = Math.max([...choice.options].findIndex(option => option.value === remembered.get(choice.id)), 0);
});
on("entries", () => {
  sorted = withLatestChange(sorted, ORDERS[order.value]);
  filter();
  drawCounter();
});
on("progress", () => {
  if (String(state.wanted) === String([...ranks.keys()])) return;
  ranks = new Map(state.wanted.map((id, rank) => [id, rank]));
  sorted.sort(ORDERS[order.value]);
  filter();
});
on("opened", () => choose((state.entries.get(Number(remembered.get("entry"))) ?? ((!readOnly && nextToDecide()) || queue[0]))?.id ?? null));
on("queue", drawRows);
on("current order", () => { reveal(); remember(); });

for (const choice of choices) {
  choice.addEventListener("change", () => {
    sort();
    const first = nextToDecide() ?? queue[0];
    if (first && (choice === order || !queue.includes(current()))) goTo(first);
  });
}
list.addEventListener("scroll", oncePerFrame(drawRows));
new ResizeObserver(oncePerFrame(drawRows)).observe(list);
for (const type of ["beforeprint", "afterprint"]) addEventListener(type, () => { printing = type === "beforeprint"; drawRows(); });
