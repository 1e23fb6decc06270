// The stack of panels, which follows the view, and the curves that it draws.
import { byId, element, latestOnly, notice, on, tell } from "./dom.js";
import { nextToDecide } from "./queue.js";
import * as source from "./source.js";
import { current, state } from "./state.js";
import { AXIS_STEPS, axisLabel, clock, date } from "./time.js";
import { homeOf, middle, snapped, view } from "./view.js";

// style.css has the same two widths.
export const LEFT = 62, RIGHT = 136;
const AXIS = {
  stroke: "#5d6878", font: "11px Inter, system-ui, sans-serif", labelFont: "11px Inter, system-ui, sans-serif",
  grid: { stroke: "#1c243010", width: 1 }, ticks: { show: false }, gap: 5,
};
const TIME_AXIS_HEIGHT = 24, HALF_A_LABEL = 26;

const isClearOfLegend = (plot, time) => plot.valToPos(time, "x") + HALF_A_LABEL < plot.width - LEFT - RIGHT;
const rounded = value => String(Number(value.toPrecision(6)));

function logarithmicSplits(low, high) {
  const digits = high - low > 1.3 ? [1] : high - low > 0.5 ? [1, 2, 5] : high - low > 0.2 ? [1, 1.5, 2, 3, 4, 5, 7] : null;
  if (!digits) return [0.2, 0.5, 0.8].map(share => Math.log10((10 ** (low + share * (high - low))).toPrecision(3)));
  const splits = [];
  for (let power = Math.floor(low); power <= high; power++) splits.push(...digits.map(digit => power + Math.log10(digit)));
  return splits.filter(split => low <= split && split <= high);
}

export class Panel {
  // `lines` have a name and a colour. `range` fixes the y axis. `dotted` marks the samples where there is room.
  constructor(holder, { label, lines, range, filled, dotted, timeAxis, bare, logarithmic = false, digits = 1 }) {
    Object.assign(this, { holder, logarithmic, digits, rows: [[], ...lines.map(() => [])], span: [0, 1] });
    const fitted = (_, low, high) => {
      const room = 0.06 * (high - low) || 0.5;
      return low === null ? [0, 1] : [low - room, high + room];
    };
    const linearSplits = (low, high, step) => (
      Array.from({ length: Math.floor(high / step) - Math.ceil(low / step) + 1 }, (_, at) => (Math.ceil(low / step) + at) * step)
    );
    this.plot = new uPlot({
      width: 200, height: 100, padding: [4, RIGHT, timeAxis ? 0 : 4, 0], legend: { show: false }, cursor: { show: false }, pxAlign: 0,
      scales: { x: { time: false, range: () => this.span }, y: { range: range ? () => range : fitted } },
      axes: [
        {
          ...AXIS, size: timeAxis ? TIME_AXIS_HEIGHT : 0, space: 90, incrs: AXIS_STEPS,
          values: (plot, splits, _, __, step) => splits.map(time => (timeAxis && isClearOfLegend(plot, time) ? axisLabel(time, step) : "")),
        },
        {
          ...AXIS, label, size: LEFT - 18, labelSize: 18,
          space: (_, __, ___, ____, height) => Math.min(Math.max(height / 6, 15), 28), // a low panel still shows its scale
          splits: (_, __, low, high, step) => (this.logarithmic ? logarithmicSplits(low, high) : linearSplits(low, high, step)),
          values: (_, splits) => splits.map(value => (bare ? "" : rounded(this.logarithmic ? 10 ** value : value))),
        },
      ],
      series: [{}, ...lines.map(({ colour }) => ({
        stroke: colour, width: 1.1, fill: filled ? `${colour}22` : undefined, points: { size: 4, space: 7, fill: colour, ...(!dotted && { show: false }) },
      }))],
    }, this.rows, holder);
    this.legend = element("div", { className: "legend" });
    this.values = lines.map((line, at) => line.name && this.#key(line, at + 1));
    holder.append(this.legend);
    new ResizeObserver(() => this.plot.setSize({ width: holder.clientWidth, height: holder.clientHeight })).observe(holder);
  }

  #key({ name, colour }, series) {
    const swatch = element("i"), value = element("output"), key = element("button", { ariaPressed: "true" }, swatch, name, value);
    swatch.style.background = colour;
    key.addEventListener("click", () => {
      this.plot.setSeries(series, { show: !this.plot.series[series].show });
      key.ariaPressed = String(this.plot.series[series].show);
    });
    this.legend.append(key);
    return value;
  }

  get pixels() {
    return Math.max(this.holder.clientWidth - LEFT - RIGHT, 1);
  }

  showSpan(start, stop) {
    this.span = [start, stop];
    this.plot.setScale("x", { min: start, max: stop });
  }

  setRows(rows = this.rows.map(() => [])) {
    this.rows = rows;
    const scaled = row => (this.logarithmic ? row.map(value => (value > 0 ? Math.log10(value) : null)) : row);
    this.plot.setData([rows[0], ...rows.slice(1).map(scaled)]);
    this.showSpan(...this.span);
  }

  readOut(time) {
    const inside = time !== null && time >= this.rows[0][0] && time <= this.rows[0].at(-1), at = inside && this.plot.valToIdx(time);
    this.values.forEach((output, line) => { if (output) output.value = inside ? this.rows[line + 1][at]?.toFixed(this.digits) ?? "" : ""; });
  }
}

const CURVES_KEPT = 40, FETCHED_AHEAD = 2;
const kept = new Map();

function cached(key, load) {
  const promise = kept.get(key) ?? load();
  kept.delete(key);
  kept.set(key, promise);
  promise.catch(() => kept.delete(key));
  if (kept.size > CURVES_KEPT) kept.delete(kept.keys().next().value);
  return promise;
}

function curves(kind, [start, stop], pixels) {
  const query = [kind, Math.max(start, 0), stop, Math.max(Math.round(pixels), 1)];
  return cached(String([...query, kind === "probabilities" && state.model]), () => source.curves(...query));
}

// With some more on either side, so that a short pan has it at once.
function curvesAround(kind, [start, stop]) {
  const more = (stop - start) / 4 + state.setting.tick;
  return curves(kind, [start - more, stop + more], 1.5 * panels.magnitude.pixels);
}

export async function orbitCurves(time) {
  const span = await cached(`orbit ${snapped(time)}`, () => source.orbitAround(snapped(time)));
  return [span, await curves("field", span, panels.magnitude.pixels)];
}

const hasProbabilities = ([start, stop]) => state.model && 1.6 * (stop - start) < state.setting.widest_probabilities;

export const panels = {};
const timeShown = element("p");
let regions = [];

function build() {
  const { frame, colours, names, interpolated, plasma } = state.setting, dotted = !interpolated;
  regions = [...names.keys()].filter(region => names[region]);
  panels.magnitude = new Panel(byId("magnitude"), { label: "|B| (nT)", dotted, lines: [{ name: "|B|", colour: "#1c2430" }] });
  panels.components = new Panel(byId("components"), {
    label: frame ? `B, ${frame} (nT)` : "B (nT)", dotted,
    lines: [{ name: "Bx", colour: "#0072B2" }, { name: "By", colour: "#E69F00" }, { name: "Bz", colour: "#555555" }],
  });
  if (plasma) {
    byId("density").hidden = byId("speed").hidden = false;
    panels.density = new Panel(byId("density"), { label: "cm\u207b\u00b3", logarithmic: true, digits: 2, lines: [{ name: "ion density", colour: "#7a3e9d" }] });
    panels.speed = new Panel(byId("speed"), { label: "km/s", digits: 0, lines: [{ name: "ion speed", colour: "#00757a" }] });
  }
  // Without a model only its time axis is left.
  byId("probabilities").classList.toggle("bare", !state.model);
  panels.probabilities = new Panel(byId("probabilities"), !state.model ? { label: "", range: [0.4, 0.6], timeAxis: true, lines: [{}], bare: true } : {
    label: "probability", range: [-0.03, 1.03], filled: true, timeAxis: true, digits: 2,
    lines: regions.map(region => ({ name: names[region], colour: colours[region] })),
  });
  panels.magnitude.legend.append(timeShown);
}

const span = () => [view.start, view.stop];
const measured = shown => Promise.all([curvesAround("field", shown), state.setting.plasma && curvesAround("plasma", shown)]);

const loadMeasured = latestOnly(async () => {
  const [[time, magnitude, ...components], plasma] = await measured(span());
  panels.magnitude.setRows([time, magnitude]);
  panels.components.setRows([time, ...components]);
  panels.density?.setRows([plasma[0], plasma[1]]);
  panels.speed?.setRows([plasma[0], plasma[2]]);
  tell("field");
});

// The spans in which the field that is drawn has no value.
export function holes() {
  const [time, magnitude] = panels.magnitude.rows, found = [];
  magnitude.forEach((value, at) => {
    if (value !== null) return;
    if (magnitude[at - 1] !== null) found.push([time[at - 1] ?? time[at], null]);
    found.at(-1)[1] = time[at + 1] ?? time[at];
  });
  return found;
}

const loadProbabilities = latestOnly(async () => {
  const wanted = hasProbabilities(span()), rows = wanted && await curvesAround("probabilities", span());
  byId("no-probabilities").hidden = wanted || !state.model;
  panels.probabilities.setRows(wanted ? [rows[0], ...regions.map(region => rows[1 + region])] : undefined);
});

// They settle once the field of the present view is drawn, and its probabilities too.
export let fieldDrawn = Promise.resolve();
let allDrawn = fieldDrawn, loads = 0;

async function follow() {
  const own = ++loads;
  byId("stack").ariaBusy = "true";
  Object.values(panels).forEach(panel => panel.showSpan(...span()));
  readOut();
  fieldDrawn = loadMeasured().catch(error => notice(error.message, true));
  allDrawn = Promise.all([fieldDrawn, loadProbabilities().catch(error => notice(error.message, true))]);
  await allDrawn;
  readOut();
  if (own === loads) byId("stack").ariaBusy = "false";
}

export function readOut() {
  Object.values(panels).forEach(panel => panel.readOut(view.pointer));
  timeShown.textContent = view.pointer === null ? `${date(middle())}\nUTC` : `${date(view.pointer)}\n${clock(snapped(view.pointer))} UTC`;
}

export function switchScale() {
  panels.magnitude.logarithmic = !panels.magnitude.logarithmic;
  panels.magnitude.setRows(panels.magnitude.rows);
}

// While a person looks at one crossing, the next ones are fetched.
async function prefetch() {
  const from = state.currentId;
  await allDrawn;
  for (let count = 0, entry = current(); count < FETCHED_AHEAD && from === state.currentId && (entry = nextToDecide(entry)); count++) {
    const home = homeOf(entry), isNext = count === 0 && hasProbabilities(home);
    await Promise.allSettled([measured(home), orbitCurves((home[0] + home[1]) / 2), isNext && curvesAround("probabilities", home)]);
  }
}

// The next crossing changes with the order, and its probabilities with the model.
let fetchedFor = "";
on("current progress", () => {
  const wish = String([state.currentId, state.model, state.wanted.slice(0, FETCHED_AHEAD + 1)]);
  if (wish !== fetchedFor) setTimeout(prefetch, 30);
  fetchedFor = wish;
});
on("setting", build);
on("view", follow);
