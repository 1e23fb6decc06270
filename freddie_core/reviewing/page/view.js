// What is looked at: the entry that is chosen, the time that the panels show, and what is marked or dragged in it.
import { tell } from "./dom.js";
import { current, entriesAround, overlaps, refresh, stands, state } from "./state.js";

// In ticks.
const NARROWEST = 12, LEAST_MARGIN = 420, MOST_MARGIN = 5400;

export const view = { start: 0, stop: 1, marked: null, draft: null, pointer: null };
export const width = () => view.stop - view.start;
export const middle = () => (view.start + view.stop) / 2;
// A catalogue has whole seconds, also where a tick is shorter.
export const finestStep = () => Math.max(state.setting.tick, 1);
export const snapped = time => Math.round(time / finestStep()) * finestStep();
export const wholeSpan = () => [state.setting.spans[0][0], state.setting.spans.at(-1)[1]];
export const isInView = entry => overlaps(entry, view.start, view.stop);

// All that has been on the screen together with the current entry, since it was chosen.
export let viewed = null;
let upcoming = [];

function reserve(spans) {
  upcoming = spans;
  state.views = [[view.start, view.stop], ...upcoming];
}

// The nearest to that span that a view may be.
function viewFor(start, stop) {
  const [first, last] = wholeSpan(), { tick, widest_field } = state.setting;
  const half = Math.min(Math.max(stop - start, NARROWEST * tick), widest_field / 2, 2 * (last - first) + 4 * LEAST_MARGIN * tick) / 2;
  const centre = Math.min(Math.max((start + stop) / 2, first), last);
  return [centre - half, centre + half];
}

export function show(start, stop) {
  [view.start, view.stop] = viewFor(start, stop);
  if (current() && isInView(current())) {
    viewed = [Math.min(viewed?.[0] ?? Infinity, snapped(view.start)), Math.max(viewed?.[1] ?? 0, snapped(view.stop))];
  }
  reserve(upcoming);
  refresh();
  tell("view");
}

export function homeOf(entry) {
  const { tick } = state.setting, { start_interval, stop_interval } = entry.proposed ?? {};
  const margin = Math.min(Math.max(0.6 * (entry.stop - entry.start), LEAST_MARGIN * tick), MOST_MARGIN * tick);
  const start = Math.min(entry.start - margin, (start_interval?.[0] ?? Infinity) - margin / 4);
  return viewFor(start, Math.max(entry.stop + margin, (stop_interval?.[1] ?? 0) + margin / 4));
}

export function goHome() {
  const [first, last] = wholeSpan();
  show(...(current() ? homeOf(current()) : [first, Math.min(first + 2 * MOST_MARGIN * state.setting.tick, last)]));
}

export const pan = seconds => show(view.start + seconds, view.stop + seconds);
export const centreOn = time => pan(time - middle());

export function zoom(factor, around = middle()) {
  const { tick, widest_field } = state.setting;
  const by = Math.min(Math.max(factor, NARROWEST * tick / width()), widest_field / 2 / width());
  show(around - by * (around - view.start), around + by * (view.stop - around));
}

export function choose(id, { stayPut = false } = {}) {
  state.currentId = id;
  [viewed, upcoming] = [null, []];
  Object.assign(view, { marked: null, draft: null });
  if (stayPut) show(view.start, view.stop);
  else goHome();
  tell("current");
}

// The next request tells the server that this entry is about to be shown, so that the model leaves it as it is.
export const announce = entry => reserve(entry ? [homeOf(entry)] : []);

// It is shown as the model last left it, and does not move from then on.
export async function goTo(entry) {
  announce(entry);
  await refresh();
  choose(state.entries.has(entry.id) ? entry.id : state.currentId);
}

// After a jump, the crossing that was left behind must not take what is typed or decided next.
export function chooseWhatIsInView() {
  const distance = entry => Math.max(entry.start - middle(), middle() - entry.stop, 0);
  const [nearest] = entriesAround(view.start, view.stop).filter(entry => stands(entry) && isInView(entry)).sort((a, b) => distance(a) - distance(b));
  choose(nearest?.id ?? null, { stayPut: true });
}

export function mark(span) {
  view.marked = span;
  tell("draft");
}

export function draft(changes) {
  view.draft = changes;
  tell("draft");
}

// The current entry, with an edge or a passage that is being moved where the pointer has it.
export const drafted = () => current() && { ...current(), ...view.draft };
