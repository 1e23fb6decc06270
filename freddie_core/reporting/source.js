// Where a saved page's data comes from: the file itself. It takes the place of the review page's source.js.
export const readOnly = true;

const saved = JSON.parse(document.getElementById("saved").textContent);
const VALUE_ROWS = { field: 4, plasma: 2, probabilities: 5 };
const HOLE = -(2 ** 31), PIECES_KEPT = 256;

const inflated = text => {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
};

export const update = () => inflated(saved.state).json();
export const send = () => Promise.reject(new Error("this page is a saved copy"));
export const labels = async (start, stop) => saved.labels.filter(stay => stay[0] < stop && start < stay[1]);

export async function orbitAround(time) {
  const away = ([start, stop]) => Math.max(start - time, time - stop);
  return saved.orbits.reduce((nearest, orbit) => (away(orbit) < away(nearest) ? orbit : nearest));
}

// Undoes `packed` in saved_curves.py.
async function unpacked({ points, quanta, packed }, kind) {
  const bytes = new Uint8Array(await inflated(packed).arrayBuffer()), plane = points * quanta.length;
  const rows = quanta.map((quantum, row) => {
    let level = 0;
    return Float32Array.from({ length: points }, (_, point) => {
      const at = row * points + point;
      const zigzag = bytes[at] | (bytes[at + plane] << 8) | (bytes[at + 2 * plane] << 16) | (bytes[at + 3 * plane] << 24);
      level = (level + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
      return level === HOLE ? NaN : level * quantum;
    });
  });
  if (rows.length < VALUE_ROWS[kind]) rows.unshift(rows[0].map((x, at) => Math.hypot(x, rows[1][at], rows[2][at])));
  return rows;
}

const kept = new Map();

function rowsOf(piece, kind) {
  const rows = kept.get(piece) ?? unpacked(piece, kind);
  kept.delete(piece);
  kept.set(piece, rows);
  if (kept.size > PIECES_KEPT) kept.delete(kept.keys().next().value);
  return rows;
}

const stopOf = piece => piece.start + piece.points * piece.step;

// The points of the pieces in that time, as [time, step, ...values].
async function pointsOf(pieces, kind, start, stop) {
  const points = [];
  for (const piece of pieces) {
    const rows = await rowsOf(piece, kind), { step } = piece, middle = (step - saved.tick) / 2;
    const first = Math.max(Math.floor((start - piece.start) / step) - 1, 0);
    const last = Math.min(Math.ceil((stop - piece.start) / step) + 1, piece.points);
    for (let at = first; at < last; at++) points.push([piece.start + at * step + middle, step, ...rows.map(row => row[at])]);
  }
  return points;
}

// Two points for each bin, which hold each row's lowest and highest value in the order in which they come.
function extremes(points, width) {
  const thinned = [];
  for (let first = 0, last; first < points.length; first = last) {
    const bin = Math.floor(points[first][0] / width);
    for (last = first + 1; last < points.length && Math.floor(points[last][0] / width) === bin;) last++;
    if (last - first <= 2) {
      thinned.push(...points.slice(first, last));
      continue;
    }
    const pair = [[points[first][0], width], [points[last - 1][0], width]];
    for (let row = 2; row < points[first].length; row++) {
      let low = first, high = first;
      for (let at = first; at < last; at++) {
        if (points[at][row] < points[low][row] || Number.isNaN(points[low][row])) low = at;
        if (points[at][row] > points[high][row] || Number.isNaN(points[high][row])) high = at;
      }
      pair[0].push(points[Math.min(low, high)][row]);
      pair[1].push(points[Math.max(low, high)][row]);
    }
    thinned.push(...pair);
  }
  return thinned;
}

// Rows of numbers, the first of them times. A hole is null.
export async function curves(kind, start, stop, bins) {
  const width = (stop - start) / bins, inView = piece => piece.start < stop && start < stopOf(piece);
  const { whole = [], close = [] } = saved.curves[kind] ?? {};
  const around = whole.filter(inView), near = around.some(piece => piece.step < width / 4) ? [] : close.filter(inView);
  const isNear = ([time]) => near.some(piece => piece.start <= time && time < stopOf(piece));
  const points = [...(await pointsOf(around, kind, start, stop)).filter(point => !isNear(point)), ...await pointsOf(near, kind, start, stop)];
  const rows = Array.from({ length: 1 + VALUE_ROWS[kind] }, () => []);
  const add = (time, values) => rows.forEach((row, at) => row.push(at ? (Number.isFinite(values[at - 1]) ? values[at - 1] : null) : time));
  let before = null;
  for (const point of extremes(points.sort((a, b) => a[0] - b[0]), width)) {
    if (before && point[0] - before[0] > 2 * Math.max(point[1], before[1], width)) add((point[0] + before[0]) / 2, []);
    add(point[0], point.slice(2));
    before = point;
  }
  return rows;
}
