// This tab's copy of the review, which shows only what the server has stored, and the words for its entries.
import { alarm, capital, hasEnded, latestOnly, tell } from "./dom.js";
import { readOnly, send, update } from "./source.js";
import { stamp } from "./time.js";

// In milliseconds.
const POLL = 1000, POLL_WHILE_LEARNING = 150;

export const state = {
  revision: null, setting: null, model: null, learning: null, undo: null, redo: null, stored: 0, wanted: [], conflicts: [],
  entries: new Map(), byTime: [], inConflict: new Set(), currentId: null,
  // The spans that are on the screen, or about to be. The model moves no crossing there.
  views: [],
};

export const current = () => state.entries.get(state.currentId);

const tabId = Math.random().toString(36).slice(2);
let requests = 0;

// It goes with each request. The number tells the server their order, and whether it has had one before.
export const thisTab = () => ({ id: tabId, request: ++requests, revision: state.revision, views: state.views });

let latest = { entries: [], ids: new Set() };

// `sorted` with the latest change in it. Sorting a whole mission anew would hold up each decision.
export function withLatestChange(sorted, order) {
  return sorted.filter(entry => !latest.ids.has(entry.id)).concat(latest.entries).sort(order);
}

export const inTimeOrder = (a, b) => a.start - b.start || a.id - b.id;

export function applyUpdate({ setting, entries, removed, show, ...rest }) {
  const isFirst = !state.setting;
  if (!isFirst && rest.revision < state.revision) return;
  const changed = isFirst || rest.revision > state.revision;
  Object.assign(state, rest, isFirst && { setting });
  if (changed) {
    removed.forEach(id => state.entries.delete(id));
    entries.forEach(entry => state.entries.set(entry.id, entry));
    latest = { entries, ids: new Set([...removed, ...entries.map(entry => entry.id)]) };
    state.byTime = withLatestChange(state.byTime, inTimeOrder);
    state.inConflict = new Set(state.conflicts.flat());
  }
  if (isFirst) tell("setting");
  if (changed) tell("entries");
  tell("progress");
  if (isFirst) tell("opened");
}

export const refresh = latestOnly(async () => {
  if (hasEnded() || (readOnly && state.setting)) return;
  let answer;
  try {
    answer = await update(thisTab());
  } catch (error) {
    return alarm("server", `${error.message}. What this page shows is saved; start the review again to go on`);
  }
  alarm("server");
  applyUpdate(answer);
});

export async function keepFresh() {
  await refresh();
  if (readOnly) return;
  addEventListener("pagehide", () => send("leave", thisTab()).catch(() => {}));
  for (let waited = 0; !hasEnded(); waited += POLL_WHILE_LEARNING) {
    await new Promise(resolve => setTimeout(resolve, POLL_WHILE_LEARNING));
    if (!state.learning?.busy && waited < POLL) continue;
    waited = 0;
    await refresh();
  }
}

// The entries that reach into that time, and `beside` more on either side.
export function entriesAround(start, stop, beside = 0) {
  const all = state.byTime, first = all.findIndex(entry => entry.stop > start), last = all.findLastIndex(entry => entry.start < stop);
  return all.slice(Math.max((first < 0 ? all.length : first) - beside, 0), last + 1 + beside);
}

// Regions are numbered from the outside in, so the odd ones are boundaries.
export const isCrossing = entry => entry.region % 2 === 1;
export const isGraze = entry => entry.flags.includes("graze");
export const isOpen = entry => entry.status === "proposal";
export const stands = entry => entry.status !== "rejected" && entry.status !== "withdrawn";
export const isConfirmed = entry => ["accepted", "corrected", "added"].includes(entry.status);
export const overlaps = (entry, start, stop) => entry.start < stop && start < entry.stop;

export const inwardStep = entry => (isCrossing(entry) ? (entry.inbound ? 1 : -1) : 0);
export const regionBefore = entry => entry.region - inwardStep(entry);
export const regionAfter = entry => entry.region + (isGraze(entry) ? -inwardStep(entry) : inwardStep(entry));

export const nameOf = region => state.setting.names[region];
export const colourOf = region => state.setting.colours[region];

export function longName(entry) {
  if (!isCrossing(entry)) return `No crossing: ${nameOf(entry.region)}`;
  if (isGraze(entry)) return `${capital(nameOf(entry.region))}, grazed from ${entry.inbound ? "outside" : "inside"}`;
  return `${capital(nameOf(entry.region))}, ${entry.inbound ? "inbound" : "outbound"}`;
}

export const wayOf = entry => (!isCrossing(entry) ? "only" : isGraze(entry) ? "graze" : entry.inbound ? "in" : "out");
export const shortName = entry => `${nameOf(entry.region)} ${wayOf(entry)}`;
export const mention = entry => `${shortName(entry)} at ${stamp(entry.start)}`;
