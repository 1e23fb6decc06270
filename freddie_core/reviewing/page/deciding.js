// What the keys and buttons decide. Decisions are sent one at a time and in order, and shown only once they are stored.
import { alarm, capital, confirmed, notice, on } from "./dom.js";
import { fieldDrawn } from "./panels.js";
import { nextToDecide } from "./queue.js";
import { send } from "./source.js";
import {
  applyUpdate, current, entriesAround, isConfirmed, isCrossing, isGraze, isOpen, longName, mention, refresh, stands, state, thisTab,
} from "./state.js";
import { ROUND_STEPS, duration, stamp } from "./time.js";
import { announce, choose, draft, finestStep, goTo, isInView, mark, middle, show, snapped, view, viewed, width } from "./view.js";

const PATIENCE = 3000; // milliseconds
const NUDGES_A_VIEW = 400;
const VERDICT_WORDS = { accept: "confirmed", reject: "rejected", unsure: "unsure of" };

let turn = Promise.resolve(), failures = 0, unanswered = null;

// Keys that were pressed behind a decision that failed were meant for what should have followed, and are dropped.
export function inTurn(work) {
  const failuresBefore = failures;
  return turn = turn.then(() => failures === failuresBefore && work()).catch(reportError);
}

export function refuse(why) {
  failures++;
  notice(why, true);
}

// Gives the server's answer, or null if the decision was refused. `revision` is that at which the person began on it.
export async function decide(action, details = {}, revision = state.revision) {
  await fieldDrawn;
  const tab = thisTab(), slow = setTimeout(() => alarm("saving", "Waiting for the server to save this"), PATIENCE);
  try {
    const update = await send("decide", { tab, action: { action, viewed, revision, ...details } });
    unanswered = null;
    alarm("saving");
    view.draft = null;
    applyUpdate(update);
    return update;
  } catch (error) {
    failures++;
    if (!error.status) unanswered = tab.request;
    if (error.status === 400) notice(error.message, true);
    alarm("saving", error.status === 400 ? "" : failureInWords(error));
    draft(null);
    await refresh();
    return null;
  } finally {
    clearTimeout(slow);
  }
}

function failureInWords({ status, message }) {
  if (!status) return "No answer came to your last decision, so it may or may not be saved. The review shows which once the server answers";
  return `Not saved: ${message}${status === 409 ? ". Look at it again, and decide anew" : ""}`;
}

on("progress", () => {
  if (unanswered === null) return;
  if (state.stored < unanswered) return alarm("saving", "Not saved: your last decision has not reached the server. Decide anew");
  unanswered = null;
  alarm("saving");
  notice("your last decision was saved after all");
});

// Each gives words for what was typed and is not saved, if there is any. Until it is mended or dropped, nothing is decided.
export const unsavedTyping = [];

export const unlessTyping = work => inTurn(() => {
  const words = unsavedTyping.map(check => check()).find(Boolean);
  return words ? refuse(`${words} is not saved; mend it, or drop it with Esc`) : work();
});

// One decides only on what one sees.
const withCurrent = work => unlessTyping(async () => {
  const entry = current();
  if (!entry) return refuse("choose a crossing first");
  if (isInView(entry)) return work(entry);
  await goTo(entry);
  return refuse("this is the crossing that is chosen; nothing was changed");
});

function showResult(update) {
  const entry = state.entries.get(update.show);
  if (entry) choose(entry.id, { stayPut: isInView(entry) });
}

export async function edit(entry, action, details, words, revision) {
  const update = await decide(action, { entry: entry.id, ...details }, revision);
  if (update) notice(`saved: ${words(state.entries.get(entry.id))}`);
  return update;
}

export const judge = verdict => withCurrent(async entry => {
  const expected = nextToDecide(entry);
  announce(expected);
  if (!await decide(verdict, { entry: entry.id })) return;
  const stillWaits = expected && state.entries.get(expected.id)?.status === expected.status, next = stillWaits ? expected : nextToDecide(entry);
  const last = state.byTime.some(isOpen) ? ". That was the last in this list" : ". All are reviewed";
  notice(`${capital(VERDICT_WORDS[verdict])} the ${mention(entry)}${next ? "" : last}`);
  if (stillWaits) choose(next.id);
  else if (next) await goTo(next);
});

// An edge stops at the other edge, at the next crossing, and at the end of the measurements.
export function allowed(entry, edge, time) {
  const others = state.byTime.filter(other => other.id !== entry.id && stands(other) && (isCrossing(other) || !isCrossing(entry)));
  const parts = state.setting.spans.filter(([low, high]) => low < entry.stop && entry.start < high);
  if (edge === "start") {
    const earliest = Math.max(others.findLast(other => other.stop <= entry.start)?.stop ?? 0, Math.min(parts[0][0], entry.start));
    return Math.min(Math.max(time, earliest), entry.stop - 1);
  }
  const latest = Math.min(others.find(other => other.start >= entry.stop)?.start ?? Infinity, Math.max(parts.at(-1)[1], entry.stop));
  return Math.max(Math.min(time, latest), entry.start + 1);
}

// `edges` has the start, the stop or both.
export function move(entry, edges, revision) {
  const words = Object.entries(edges).map(([edge, time]) => `${edge} at ${stamp(time)}`).join(", ");
  return edit(entry, "move", { start: entry.start, stop: entry.stop, ...edges }, () => words, revision);
}

// The step suits the zoom at the moment of the key, also if the nudge must wait for its turn.
export function nudge(edge, steps) {
  const step = finestStep() * (ROUND_STEPS.findLast(count => count * finestStep() * NUDGES_A_VIEW <= width()) ?? 1);
  return withCurrent(entry => {
    const time = allowed(entry, edge, entry[edge] + steps * step);
    return time === entry[edge] ? notice(`the ${edge} can go no farther`, true) : move(entry, { [edge]: time });
  });
}

const retype = change => withCurrent(entry => {
  const kind = { region: entry.region, inbound: entry.inbound, graze: isGraze(entry) };
  return edit(entry, "retype", { ...kind, ...change(entry) }, longName);
});
export const otherRegion = entry => [2, 4].map(step => (entry.region + step) % 6).find(region => state.setting.names[region]);
export const changeRegion = () => retype(entry => ({ region: otherRegion(entry) }));
export const changeDirection = () => retype(entry => ({ inbound: !entry.inbound }));
export const changeGraze = () => retype(entry => ({ graze: !isGraze(entry) }));

export const reset = () => withCurrent(entry => edit(entry, "reset", {}, () => "back to the proposal"));

export const merge = () => withCurrent(async entry => {
  const later = state.byTime.find(other => other.start >= entry.stop && stands(other) && isCrossing(other)), { revision } = state;
  if (later?.region !== entry.region) return refuse("only a crossing whose next one is of the same boundary can be merged");
  const margin = (later.stop - entry.start) / 5, apart = duration(later.start - entry.stop);
  if (later.stop > view.stop) show(entry.start - margin, later.stop + margin);
  if (!await confirmed(`Make one crossing of this and the ${mention(later)}, which begins ${apart} after it ends?`, "Merge")) return null;
  return edit(entry, "merge", {}, () => "merged with the next crossing; P parts them again", revision);
});

function spanAround(time, seconds) {
  const half = Math.max(snapped(seconds / 2), finestStep());
  return [snapped(time) - half, snapped(time) + half];
}

const markedInView = () => (view.marked && isInView({ start: view.marked[0], stop: view.marked[1] }) ? view.marked : null);

// The stretch that is marked; or else a share of the entry's length, at the pointer or in the middle.
function spanWithin(entry, share) {
  const length = entry.stop - entry.start, within = time => time !== null && entry.start + share * length < time && time < entry.stop - share * length;
  return markedInView() ?? spanAround([view.pointer, middle()].find(within) ?? entry.start + length / 2, share * length);
}

export const split = () => withCurrent(async entry => {
  const [start, stop] = spanWithin(entry, 1 / 10);
  await edit(entry, "split", { start, stop }, () => "split in two; the second piece is next by time");
  mark(null);
});

export const setPassages = (entry, passages, revision) => (
  edit(entry, "passages", { passages }, () => `${passages.length} passage${passages.length === 1 ? "" : "s"}`, revision)
);

// Passages come and go in pairs, since a crossing must still end on the side where it does.
export const addPassages = () => withCurrent(async entry => {
  const pair = spanWithin(entry, 1 / 20), alone = !entry.passages.length && !isGraze(entry);
  await setPassages(entry, alone ? pair.slice(0, 1) : [...entry.passages, ...pair].sort((a, b) => a - b));
  mark(null);
});

export const removePassages = () => withCurrent(entry => {
  const { passages } = entry, time = view.pointer ?? middle();
  if (passages.length <= 2) return refuse("this crossing needs the passages that it has; drag them, or reject it");
  const distances = passages.slice(1).map((stop, at) => Math.abs(time - passages[at]) + Math.abs(time - stop));
  const nearest = distances.indexOf(Math.min(...distances));
  return setPassages(entry, passages.filter((_, at) => at !== nearest && at !== nearest + 1));
});

async function create(action, [start, stop], revision) {
  const update = await decide(action, { start, stop, viewed: [snapped(view.start), snapped(view.stop)] }, revision);
  if (!update) return;
  showResult(update);
  notice(`saved: ${longName(current())}${otherRegion(current()) === undefined ? "" : ". B changes that"}`);
}

export const add = () => unlessTyping(() => create("add", markedInView() ?? spanAround(view.pointer ?? middle(), width() / 15)));

export const noCrossing = () => unlessTyping(async () => {
  const [start, stop] = markedInView() ?? [snapped(view.start), snapped(view.stop)], { revision } = state;
  const lost = entriesAround(start, stop).filter(entry => isCrossing(entry) && stands(entry) && !isConfirmed(entry) && start <= entry.start && entry.stop <= stop);
  const which = lost.length === 1 ? `the ${mention(lost[0])}` : `the ${lost.length} crossings in it`;
  if (lost.length && !await confirmed(`No crossing from ${stamp(start)} to ${stamp(stop)}? That rejects ${which}.`, "Reject")) return;
  await create("no_crossing", [start, stop], revision);
});

export const retrace = way => unlessTyping(async () => {
  const step = state[way], update = step && await decide(way);
  if (!step) notice(`this tab has nothing to ${way}`, true);
  if (!update) return;
  showResult(update);
  notice(`${way === "undo" ? "undid" : "redid"} \u201c${step.replace("_", " ")}\u201d`);
});

// What this tab last said about the crossing that it shows may no longer hold.
let shown = null;
on("current", () => { shown = current(); });
on("entries", () => {
  const entry = current(), isOwn = entry && entry.revision === state.own_revision;
  if (shown && entry !== shown && !isOwn && isInView(shown)) notice(`this crossing was ${entry ? "changed" : "merged or removed"} in another tab`, true);
  shown = entry;
});
