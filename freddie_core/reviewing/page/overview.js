// Below the panels: the orbit around the view, a bar of all the measurements, and the box for going to a time.
import { Painter, reviewRuns } from "./backdrop.js";
import { byId, element, followPointer, latestOnly, notice, on, oncePerFrame } from "./dom.js";
import { LEFT, Panel, orbitCurves } from "./panels.js";
import { colourOf, current, state } from "./state.js";
import { DAY, date, duration, parseTime, stamp } from "./time.js";
import { centreOn, chooseWhatIsInView, isInView, middle, snapped, view, wholeSpan, width } from "./view.js";

const holder = byId("overview"), canvas = holder.querySelector("canvas"), words = element("p");
const panel = new Panel(holder, { label: "|B| (nT)", lines: [{ colour: "#1c2430" }], logarithmic: true, timeAxis: true });
panel.legend.append(words);

export let orbit = null;
let dragging = false;

const loadOrbit = latestOnly(async () => {
  if (dragging || (orbit && orbit[0] <= middle() && middle() <= orbit[1])) return;
  const [span, [time, magnitude]] = await orbitCurves(middle());
  orbit = span;
  panel.showSpan(...span);
  panel.setRows([time, magnitude]);
  words.textContent = `Around the view\n${duration(span[1] - span[0])}`;
  paintOrbit();
});

const paintOrbit = oncePerFrame(() => {
  if (!orbit) return;
  const painter = new Painter(canvas, ...orbit);
  for (const { start, stop, region, entry, conflict } of reviewRuns(...orbit)) {
    painter.box(start, stop, 0, painter.height, conflict ? "#c8372d" : colourOf(region), entry && region % 2 ? 0.75 : conflict ? 0.35 : 0.17);
  }
  painter.veil(state.setting.spans, 0, painter.height);
  const [left, right] = [view.start, view.stop].map(time => Math.min(Math.max(painter.x(time), 0), painter.width));
  Object.assign(byId("viewport").style, { left: `${LEFT + left - 2}px`, width: `${right - left + 4}px` });
});

async function follow() {
  holder.ariaBusy = "true";
  paintOrbit();
  await loadOrbit().catch(() => {}); // the panels above tell of it
  holder.ariaBusy = "false";
}

const arrive = () => (current() && isInView(current())) || chooseWhatIsInView();

holder.addEventListener("pointerdown", event => {
  if (!orbit) return;
  const box = canvas.getBoundingClientRect(), [start, stop] = orbit;
  const timeAt = ({ clientX }) => start + (stop - start) * (clientX - box.left) / box.width;
  const grip = Math.abs(timeAt(event) - middle()) < width() / 2 ? timeAt(event) - middle() : 0;
  dragging = true;
  centreOn(timeAt(event) - grip);
  followPointer(holder, event, move => centreOn(timeAt(move) - grip), () => { dragging = false; arrive(); follow(); });
});

const timeline = byId("timeline"), input = byId("go");
const statusColour = status => getComputedStyle(timeline).getPropertyValue(`--${status}`);

const paintTimeline = oncePerFrame(() => {
  if (!state.setting) return;
  const [first, last] = wholeSpan(), painter = new Painter(timeline, first, last), colours = {};
  for (const span of state.setting.spans) painter.box(...span, 2, 9, "#cfd6e0");
  for (const { status, start, stop } of state.byTime) {
    if (status !== "proposal" && status !== "withdrawn") painter.box(start, stop, 2, 9, colours[status] ??= statusColour(status));
  }
  painter.box(view.start, view.stop, 0, 13, "#1c2430", 0.7);
  Object.assign(painter.context, { font: "10px Inter, system-ui, sans-serif", fillStyle: "#5d6878", globalAlpha: 1 });
  const label = last - first > 2 * DAY ? date : stamp;
  painter.context.fillText(label(first), 0, 23);
  painter.context.textAlign = "right";
  painter.context.fillText(label(last), painter.width, 23);
});

// A time in a long hole leads to the nearest measurements.
function nearestMeasured(time) {
  const nearest = state.setting.spans.map(([start, stop]) => Math.min(Math.max(time, start), stop));
  return nearest.reduce((a, b) => (Math.abs(a - time) <= Math.abs(b - time) ? a : b));
}

timeline.addEventListener("pointerdown", event => {
  const [first, last] = wholeSpan(), box = timeline.getBoundingClientRect();
  const go = ({ clientX }) => centreOn(nearestMeasured(first + (last - first) * (clientX - box.left) / box.width));
  go(event);
  followPointer(timeline, event, go, arrive);
});

input.addEventListener("keydown", event => {
  if (event.key !== "Enter") return;
  const time = parseTime(input.value, middle());
  input.ariaInvalid = String(time === null);
  if (time === null) return notice(`write a time like ${stamp(snapped(middle()))}, or only its date or time of day`, true);
  const reached = nearestMeasured(time);
  if (reached !== time) notice(`nothing was measured then; the nearest data is at ${stamp(reached)}`, true);
  centreOn(reached);
  chooseWhatIsInView();
  input.blur();
});
input.addEventListener("blur", () => Object.assign(input, { value: "", ariaInvalid: "false" }));

on("view", follow);
on("entries", paintOrbit);
on("view entries", paintTimeline);
new ResizeObserver(() => { paintOrbit(); paintTimeline(); }).observe(holder);
