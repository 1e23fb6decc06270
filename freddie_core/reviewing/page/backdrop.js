// What lies behind and below the panels: the crossings, their passages and edge intervals, and the strips of regions.
import { byId, element, latestOnly, on, oncePerFrame, sheetOf } from "./dom.js";
import { holes } from "./panels.js";
import * as source from "./source.js";
import { colourOf, entriesAround, inwardStep, isCrossing, nameOf, regionAfter, regionBefore, shortName, stands, state } from "./state.js";
import { clock, duration } from "./time.js";
import { drafted, view, width } from "./view.js";

const TOP = 20, ROW = 18, TIME_AXIS = 24, RED = "#c8372d", GREY = "#6b7686";
const NEIGHBOURS = 12;

// Spans of time on a canvas.
export class Painter {
  constructor(canvas, start, stop) {
    Object.assign(this, sheetOf(canvas), { start, stop });
  }

  x(time) {
    return Math.min(Math.max(this.width * (time - this.start) / (this.stop - this.start), -20), this.width + 20);
  }

  // It is never so narrow that it vanishes.
  box(start, stop, top, height, colour, opacity = 1) {
    if (stop <= this.start || start >= this.stop) return;
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity });
    this.context.fillRect(this.x(start), top, Math.max(this.x(stop) - this.x(start), 1.5), height);
  }

  line(points, colour, { dashes = [], width = 1 } = {}) {
    Object.assign(this.context, { strokeStyle: colour, globalAlpha: 1, lineWidth: width });
    this.context.setLineDash(dashes);
    this.context.beginPath();
    points.forEach(([time, y]) => this.context.lineTo(this.x(time), y));
    this.context.stroke();
  }

  // In the middle of what shows of the span, if there is room.
  text(start, stop, y, text, colour = "#1c2430") {
    const left = Math.max(this.x(start), 0), right = Math.min(this.x(stop), this.width);
    Object.assign(this.context, { font: "11px Inter, system-ui, sans-serif", fillStyle: colour, globalAlpha: 1, textAlign: "center", textBaseline: "middle" });
    if (this.context.measureText(text).width + 10 < right - left) this.context.fillText(text, (left + right) / 2, y);
  }

  grey(start, stop, top, height, words) {
    this.box(start, stop, top, height, "#5d6878", 0.13);
    if (words) this.text(start, stop, top + 12, words, "#5d6878");
  }

  // Greys out what lies outside `spans`.
  veil(spans, top, height) {
    const edges = [-Infinity, ...spans.flat(), Infinity];
    for (let at = 0; at < edges.length; at += 2) {
      if (edges[at] < edges[at + 1]) this.grey(edges[at], edges[at + 1], top, height);
    }
  }
}

// The regions that the entries lead through, around that time. `edited` takes the place of the entry with its id.
export function reviewRuns(start, stop, edited) {
  const entries = entriesAround(start, stop, NEIGHBOURS).filter(stands).map(entry => (entry.id === edited?.id ? edited : entry));
  const parts = state.setting.spans, runs = [];
  const partOf = entry => parts.find(([low, high]) => low < entry.stop && entry.start < high) ?? [entry.start, entry.stop];
  const conflicts = new Set(state.conflicts.map(String));
  entries.forEach((entry, at) => {
    const [low, high] = partOf(entry), earlier = entries[at - 1], later = entries[at + 1];
    if (!earlier || earlier.stop <= low) runs.push({ start: low, stop: entry.start, region: regionBefore(entry) });
    if (!later || later.start >= high) runs.push({ start: entry.stop, stop: high, region: regionAfter(entry) });
    else if (conflicts.has(`${entry.id},${later.id}`)) runs.push({ start: entry.stop, stop: later.start, conflict: true });
    else if (regionAfter(entry) === regionBefore(later)) runs.push({ start: entry.stop, stop: later.start, region: regionAfter(entry) });
    runs.push({ start: entry.start, stop: entry.stop, region: entry.region, entry });
  });
  return runs.filter(run => run.start < run.stop).sort((a, b) => Boolean(a.entry) - Boolean(b.entry));
}

// The time that counts as reviewed, which the strip shows in full colour.
let labels = [];

const loadLabels = latestOnly(async () => {
  try {
    labels = await source.labels(view.start - width(), view.stop + width());
  } catch {
    labels = []; // the panels tell of it
  }
  repaint();
});

function paint() {
  if (!state.setting) return;
  const painter = new Painter(byId("backdrop"), view.start, view.stop), chosen = drafted();
  const rows = byId("strips").offsetTop, height = rows - TIME_AXIS - TOP, [intervalRow, passageRow, reviewRow] = [0, 1, 2].map(at => rows + at * ROW);
  const entries = entriesAround(view.start, view.stop, 1).map(entry => (entry.id === chosen?.id ? chosen : entry));
  for (const hole of holes()) painter.grey(...hole, TOP, height, "no data");
  for (const entry of entries) {
    band(painter, entry, entry === chosen, height);
    if (entry.proposed && (stands(entry) || entry === chosen)) intervals(painter, entry.proposed, intervalRow + ROW / 2, entry === chosen);
    if (stands(entry)) passages(painter, entry, passageRow);
  }
  const runs = reviewRuns(view.start, view.stop, chosen);
  for (const run of runs) stay(painter, run, reviewRow);
  for (const [start, stop, region] of view.draft ? [] : labels) painter.box(start, stop, reviewRow + 1, ROW - 2, colourOf(region), 0.65);
  for (const run of runs) name(painter, run, reviewRow);
  state.setting.strips.forEach((strip, at) => listed(painter, strip, reviewRow + ROW * (at + 1)));
  if (view.marked) painter.box(...view.marked, TOP, height, "#2b5fd9", 0.16);
  for (const time of chosen && stands(chosen) ? chosen.passages : []) painter.line([[time, TOP], [time, TOP + height]], "#1c243055", { dashes: [1, 3] });
  placeEdges(chosen);
  placePassages(chosen, passageRow);
}

// The dashed edges are where it was before a person, or learning, moved it.
function band(painter, entry, isChosen, height) {
  const colour = stands(entry) ? colourOf(entry.region) : GREY, { start, stop } = entry, was = entry.change ? entry.first : entry.proposed;
  painter.box(start, stop, TOP, height, colour, isChosen ? 0.13 : stands(entry) ? 0.08 : 0.04);
  if (!isChosen) painter.text(start, stop, TOP - 9, stands(entry) ? shortName(entry) : entry.status, "#5d6878");
  const faint = isChosen ? [was?.start, was?.stop].filter(time => time && time !== start && time !== stop) : [start, stop];
  for (const time of faint) painter.line([[time, TOP], [time, TOP + height]], `${colour}99`, { dashes: isChosen || !stands(entry) ? [4, 4] : [] });
}

function intervals(painter, proposed, y, isChosen) {
  const colour = colourOf(proposed.region) + (isChosen ? "" : "77");
  for (const [edge, shift] of [["start", -3], ["stop", 3]]) {
    const [low, high] = proposed[`${edge}_interval`] ?? [], at = y + shift;
    if (low === undefined) continue;
    painter.line([[low, at - 3], [low, at + 3], [low, at], [high, at], [high, at - 3], [high, at + 3]], colour, { width: 1.5 });
  }
}

// Each passage leads to the other side of the boundary.
function passages(painter, entry, top) {
  const times = entry.passages.length ? [entry.start, ...entry.passages, entry.stop] : [];
  times.slice(1).forEach((stop, at) => painter.box(times[at], stop, top + 4, ROW - 8, colourOf(entry.region + (at % 2 ? 1 : -1) * inwardStep(entry)), 0.8));
}

function stay(painter, { start, stop, region, firm, conflict }, top) {
  painter.box(start, stop, top + 1, ROW - 2, conflict ? RED : colourOf(region), conflict ? 0.9 : firm ? 0.75 : 0.25);
}

function name(painter, { start, stop, region, conflict }, top) {
  painter.text(start, stop, top + ROW / 2 + 0.5, conflict ? "cannot be" : nameOf(region) ?? "", conflict ? "white" : undefined);
}

function listed(painter, strip, top) {
  for (const [start, stop, region] of strip.runs) {
    if (start >= view.stop || view.start >= stop) continue;
    stay(painter, { start, stop, region, firm: true }, top);
    name(painter, { start, stop, region }, top);
  }
  for (const time of strip.passages) painter.box(time, time + 0.001, top + 1, ROW - 2, "#1c2430");
}

const across = time => `${100 * (time - view.start) / width()}%`;

function placeEdges(entry) {
  for (const edge of ["start", "stop"]) {
    const handle = byId(`${edge}-edge`);
    handle.hidden = !entry || entry[edge] < view.start || entry[edge] > view.stop;
    if (handle.hidden) continue;
    handle.style.left = across(entry[edge]);
    handle.style.setProperty("--colour", stands(entry) ? colourOf(entry.region) : GREY);
    const shift = entry.proposed && isCrossing(entry) ? entry[edge] - entry.proposed[edge] : 0;
    handle.firstChild.textContent = clock(entry[edge]) + (shift ? ` (${shift > 0 ? "+" : "\u2212"}${duration(Math.abs(shift))})` : "");
  }
}

function placePassages(entry, top) {
  byId("passages").replaceChildren(...(entry && stands(entry) ? entry.passages : []).map((time, at) => {
    const handle = element("div", { className: "passage", title: `Passage at ${clock(time)}` });
    handle.dataset.passage = at;
    Object.assign(handle.style, { left: across(time), top: `${top}px` });
    return handle;
  }));
}

on("setting", () => {
  const names = ["80 % intervals", "passages", source.readOnly ? "this catalogue" : "this review", ...state.setting.strips.map(strip => strip.name)];
  byId("strips").replaceChildren(...names.map(title => element("div", { title }, title)));
});
const repaint = oncePerFrame(paint);
on("view field entries draft", repaint);
on("view", loadLabels);
on("entries", () => state.views.length && loadLabels());
new ResizeObserver(repaint).observe(byId("stack"));
