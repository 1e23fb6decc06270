// Everything that a person can do, by key, by button or with the pointer.
import { dropTyping } from "./card.js";
import * as edit from "./deciding.js";
import { ask, byId, element, followPointer, hasEnded, notice, on } from "./dom.js";
import { exportCatalogue, finish } from "./learning.js";
import { orbit } from "./overview.js";
import { readOut, switchScale } from "./panels.js";
import { after, before, switchOrder } from "./queue.js";
import { readOnly } from "./source.js";
import { current, entriesAround, isCrossing, isGraze, keepFresh, stands, state } from "./state.js";
import { choose, draft, goHome, goTo, mark, middle, pan, show, snapped, view, width, zoom } from "./view.js";

const { inTurn, unlessTyping } = edit;
const crossingChosen = () => current() && isCrossing(current());
const go = find => () => inTurn(() => {
  const entry = find(current());
  return entry ? goTo(entry) : notice("there is none", true);
});
const byTime = way => entry => {
  const listed = state.byTime.filter(one => one === entry || one.status !== "withdrawn");
  return entry ? listed[listed.indexOf(entry) + way] : way > 0 ? listed.find(one => one.start > middle()) : listed.findLast(one => one.start < middle());
};
const nextConflict = entry => {
  const firsts = state.conflicts.map(([id]) => state.entries.get(id));
  return firsts.find(one => one.start > entry?.start) ?? firsts[0];
};
const focus = id => () => { byId(id).focus(); byId(id).select?.(); };
// Keys that follow are meant as text, so the box takes them even where no crossing is chosen to save them on.
const typeIn = id => () => { byId(id).disabled = false; focus(id)(); };
const closeUp = edge => () => {
  const time = current()[edge], half = Math.min(width() / 8, 90 * state.setting.tick);
  show(time - half, time + half);
};
const nudge = (edge, way) => event => edit.nudge(edge, way * (event?.shiftKey ? 10 : 1));

// By group: each command's keys, its words in the help, and when its button is enabled.
const DECIDING = {
  Decide: {
    accept: { keys: ["A", "Enter"], help: "Accept, and go on", run: () => edit.judge("accept"), when: current },
    reject: { keys: ["X"], help: "Reject, and go on", run: () => edit.judge("reject"), when: current },
    unsure: { keys: ["U"], help: "Unsure, and go on", run: () => edit.judge("unsure"), when: current },
    note: { keys: ["I"], help: "Write a note", run: typeIn("note") },
    reset: { keys: ["P"], help: "Back to the proposal", run: edit.reset, when: () => current()?.decided_at },
    undo: { keys: ["Z", "Ctrl+Z"], help: "Undo", run: () => edit.retrace("undo"), when: () => state.undo },
    redo: { keys: ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], help: "Redo", run: () => edit.retrace("redo"), when: () => state.redo },
  },
  "Edges (with Shift, ten steps)": {
    startEarlier: { keys: ["Q"], help: "Start earlier", run: nudge("start", -1), repeats: true },
    startLater: { keys: ["W"], help: "Start later", run: nudge("start", 1), repeats: true },
    stopEarlier: { keys: ["E"], help: "Stop earlier", run: nudge("stop", -1), repeats: true },
    stopLater: { keys: ["R"], help: "Stop later", run: nudge("stop", 1), repeats: true },
    type: { keys: ["T"], help: "Type the start; Tab for the stop", run: typeIn("start") },
  },
  Change: {
    add: { keys: ["C"], help: "Add a crossing", run: edit.add },
    noCrossing: { keys: ["N"], help: "No crossing in this view", run: edit.noCrossing },
    split: { keys: ["S"], help: "Split", run: edit.split, when: crossingChosen },
    merge: { keys: ["M"], help: "Merge with the next", run: edit.merge, when: crossingChosen },
    region: { keys: ["B"], help: "Other boundary or region", run: edit.changeRegion, when: () => current() && edit.otherRegion(current()) !== undefined },
    direction: { keys: ["D"], help: "Other direction", run: edit.changeDirection, when: crossingChosen },
    graze: { keys: ["V"], help: "Graze: it turns back", run: edit.changeGraze, when: crossingChosen },
    addPassages: { keys: ["]"], help: "Two more passages, at the pointer", run: edit.addPassages, when: crossingChosen },
    removePassages: { keys: ["["], help: "Two passages fewer, at the pointer", run: edit.removePassages, when: crossingChosen },
    mark: { keys: ["*"], help: "Mark the view as the stretch", run: () => mark([snapped(view.start), snapped(view.stop)]) },
    drop: { keys: ["Escape"], help: "Drop what is marked or typed", run: () => { mark(null); dropTyping(); } },
  },
  Review: {
    export: { keys: ["Ctrl+S"], help: "Export", run: () => unlessTyping(exportCatalogue) },
    finish: { keys: ["Ctrl+Shift+Enter"], help: "Finish", run: () => unlessTyping(finish) },
  },
};
const LOOKING = {
  Go: {
    next: { keys: ["ArrowDown", "J", "Space"], help: "Next in the list", run: go(after), repeats: true },
    previous: { keys: ["ArrowUp", "K"], help: "Previous in the list", run: go(before), repeats: true },
    later: { keys: ["."], help: "Next by time", run: go(byTime(1)), repeats: true },
    earlier: { keys: [","], help: "Previous by time", run: go(byTime(-1)), repeats: true },
    conflict: { keys: ["!"], help: "Next that cannot be", run: go(nextConflict) },
    goTo: { keys: ["G"], help: "Go to a time", run: focus("go") },
    order: { keys: ["H"], help: "By time, or back", run: switchOrder },
    filter: { keys: ["F"], help: "Filter the list", run: focus("show") },
  },
  Look: {
    left: { keys: ["ArrowLeft"], help: "Pan back; far with Shift", run: event => pan(-width() * (event.shiftKey ? 0.9 : 0.15)), repeats: true },
    right: { keys: ["ArrowRight"], help: "Pan on", run: event => pan(width() * (event.shiftKey ? 0.9 : 0.15)), repeats: true },
    zoomIn: { keys: ["+", "="], help: "Zoom in", run: () => zoom(0.5), repeats: true },
    zoomOut: { keys: ["-"], help: "Zoom out", run: () => zoom(2), repeats: true },
    atStart: { keys: ["1"], help: "Close in on the start", run: () => current() && closeUp("start")() },
    atStop: { keys: ["2"], help: "Close in on the stop", run: () => current() && closeUp("stop")() },
    home: { keys: ["0"], help: "The whole crossing", run: goHome },
    orbit: { keys: ["O"], help: "The whole orbit", run: () => orbit && show(...orbit) },
    scale: { keys: ["L"], help: "Logarithmic or linear |B|", run: switchScale },
    help: { keys: ["?"], help: "These keys", run: () => ask(byId("help")) },
  },
};
const GROUPS = readOnly ? LOOKING : { ...DECIDING, ...LOOKING };

const SIGNS = { ArrowLeft: "\u2190", ArrowUp: "\u2191", ArrowRight: "\u2192", ArrowDown: "\u2193", Escape: "Esc" };
const commands = Object.assign({}, ...Object.values(GROUPS));
const byKey = new Map(Object.values(commands).flatMap(command => command.keys.map(key => [key, command])));
const buttons = [...document.querySelectorAll("[data-command]")].filter(button => commands[button.dataset.command]);
const keyCap = key => element("kbd", {}, SIGNS[key] ?? key);

// Some keyboards reach [ and ] only with AltGr, which Windows reports as Ctrl and Alt, or with a Mac's Option.
function commandOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  if (altKey) return "[]".includes(key) ? byKey.get(name) : undefined;
  return byKey.get(ctrlKey || metaKey ? `Ctrl+${shiftKey ? "Shift+" : ""}${name}` : name);
}

addEventListener("keydown", event => {
  const { target, key } = event, command = commandOf(event);
  if (byId("help").open && key === "?") return byId("help").close();
  if (target.matches(key === "Escape" ? "select, #go" : "select") && ["Escape", "Enter"].includes(key)) return target.blur();
  const isTheirs = target.matches("input, select") || (target.matches("button") && (key === "Enter" || key === " ") && !event.ctrlKey);
  if (!command || isTheirs || !state.setting || hasEnded() || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) command.run(event);
});

// After the pointer has used a control, the keys belong to the review again.
addEventListener("click", event => event.detail && event.target.closest("main button, header button, aside button")?.blur(), true);
for (const select of document.querySelectorAll("select")) {
  let byPointer = false;
  select.addEventListener("pointerdown", () => { byPointer = true; });
  select.addEventListener("keydown", () => { byPointer = false; });
  select.addEventListener("change", () => byPointer && select.blur());
}

// The second click of a double click would fall on what the first has led to.
const isSingle = event => event.button === 0 && event.detail <= 1;

for (const button of buttons) {
  const command = commands[button.dataset.command];
  button.addEventListener("click", event => isSingle(event) && state.setting && command.run());
  button.title = command.help;
  if (!button.closest("header")) button.append(Object.assign(keyCap(command.keys[0]), { ariaHidden: "true" }));
}

// Not on a click: leaving a box saves it, which may replace the row between press and release.
byId("rows").addEventListener("mousedown", event => {
  const entry = state.entries.get(Number(event.target.closest(".row")?.dataset.entry));
  document.activeElement.blur();
  if (entry && isSingle(event)) inTurn(() => goTo(entry));
});

on("current entries progress", () => {
  for (const button of buttons) button.disabled = !(commands[button.dataset.command].when ?? (() => true))();
  document.querySelector("[data-command=graze]").ariaPressed = String(Boolean(current() && isGraze(current())));
});

byId("keys").append(...Object.entries(GROUPS).map(([heading, group]) => element(
  "section", {}, element("h3", {}, heading),
  ...Object.values(group).map(({ help, keys }) => element("p", {}, element("span", {}, help), ...keys.slice(0, 2).map(keyCap))),
)));

const surface = byId("surface"), crosshair = byId("crosshair");
const LEAST_DRAG = 3; // pixels

const secondsAPixel = () => width() / surface.clientWidth;
const timeAt = ({ clientX }) => view.start + (clientX - surface.getBoundingClientRect().left) * secondsAPixel();

// `changesAt` gives what the entry would be with the dragged thing at a time, and `save` stores that.
function drag(event, from, changesAt, save) {
  const entry = current(), { revision } = state, grip = timeAt(event) - from;
  followPointer(surface, event, move => {
    if (view.draft || Math.abs(move.clientX - event.clientX) >= LEAST_DRAG) draft(changesAt(snapped(timeAt(move) - grip)));
  }, last => {
    const changes = view.draft, hasMoved = changes && Object.keys(changes).some(key => String(changes[key]) !== String(entry[key]));
    if (last.type === "pointerup" && hasMoved) inTurn(() => save(state.entries.get(entry.id) ?? entry, changes, revision));
    else draft(null);
  });
}

function dragEdge(event, edge) {
  const entry = current();
  drag(event, entry[edge], time => ({ [edge]: edit.allowed(entry, edge, time) }), edit.move);
}

function dragPassage(event, at) {
  const { start, stop, passages } = current();
  const [earliest, latest] = [at ? passages[at - 1] + 1 : start, (passages[at + 1] ?? stop) - 1];
  const changesAt = time => ({ passages: passages.map((own, place) => (place === at ? Math.min(Math.max(time, earliest), latest) : own)) });
  drag(event, passages[at], changesAt, (entry, changes, revision) => edit.setPassages(entry, changes.passages, revision));
}

function markStretch(event) {
  const from = snapped(timeAt(event));
  followPointer(surface, event, move => {
    const to = snapped(timeAt(move));
    mark(to === from ? null : [Math.min(from, to), Math.max(from, to)]);
  });
}

function panOrChoose(event) {
  let x = event.clientX, moved = false;
  followPointer(surface, event, move => {
    moved ||= Math.abs(move.clientX - event.clientX) >= LEAST_DRAG;
    if (!moved) return;
    surface.classList.add("panning");
    pan((x - move.clientX) * secondsAPixel());
    x = move.clientX;
  }, last => {
    surface.classList.remove("panning");
    if (moved) return;
    const reach = LEAST_DRAG * secondsAPixel(), time = timeAt(last);
    const hit = entriesAround(time - reach, time + reach).filter(entry => entry.stop > time - reach), entry = hit.find(stands) ?? hit[0];
    if (entry && entry !== current()) inTurn(() => choose(entry.id, { stayPut: true }));
    else mark(null);
  });
}

surface.addEventListener("pointerdown", event => {
  if (event.button !== 0 || !state.setting) return;
  const { edge, passage } = event.target.closest(".edge, .passage")?.dataset ?? {};
  if (readOnly) panOrChoose(event);
  else if (event.shiftKey) markStretch(event);
  else if (edge) dragEdge(event, edge);
  else if (passage) dragPassage(event, Number(passage));
  else panOrChoose(event);
});

surface.addEventListener("wheel", event => {
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30, { deltaX, deltaY, shiftKey, ctrlKey } = event;
  if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) pan((deltaX || deltaY) * unit * secondsAPixel());
  else zoom(Math.exp(deltaY * unit * (ctrlKey ? 0.01 : 0.003)), timeAt(event)); // a pinch comes with Ctrl, in small steps
}, { passive: false });

surface.addEventListener("dblclick", goHome);

let pointer = null;

function point(event) {
  pointer = event;
  view.pointer = event && timeAt(event);
  crosshair.hidden = !event;
  if (event) crosshair.style.left = `${event.clientX - surface.getBoundingClientRect().left}px`;
  readOut();
}

surface.addEventListener("pointermove", point);
surface.addEventListener("pointerleave", () => point(null));
on("view", () => point(pointer));

document.body.classList.toggle("read-only", readOnly);
keepFresh();
