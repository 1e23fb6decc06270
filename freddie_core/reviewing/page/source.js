// Where all of the page's data comes from: the server. A saved page has another module in this one's place.
export const readOnly = false;

const ROWS = { field: 5, plasma: 3, probabilities: 6 };

// With a `status` of 0 the server did not answer, so it may or may not have done what was asked.
class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function answer(path, options, read = response => response.json()) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
    if (response.ok) return await read(response);
  } catch {
    throw new Refusal("the server does not answer", 0);
  }
  if (response.status === 403) throw new Refusal("the server has been started anew, at another address", 403);
  const said = await response.json().catch(() => ({}));
  throw new Refusal(said.error ?? `the server failed (${response.status})`, said.error ? response.status : 0);
}

const get = (path, query, read) => answer(`${path}?${new URLSearchParams(query)}`, {}, read);

export function send(path, document, read) {
  const headers = { "Content-Type": "application/json" };
  return answer(path, { method: "POST", headers, body: JSON.stringify(document), keepalive: path === "leave" }, read);
}

// What has changed since the revision that this tab has shown.
export const update = tab => send("look", tab);

// Rows of numbers, the first of them times. A hole is null.
export function curves(kind, start, stop, bins) {
  return get(`curves/${kind}`, { start, stop, bins }, async response => {
    const numbers = new Float64Array(await response.arrayBuffer()), length = numbers.length / ROWS[kind];
    const row = at => Array.from(numbers.subarray(at * length, (at + 1) * length), value => (Number.isFinite(value) ? value : null));
    return Array.from({ length: ROWS[kind] }, (_, at) => row(at));
  });
}

// The time that counts as reviewed, as [start, stop, region].
export const labels = (start, stop) => get("labels", { start, stop });

export const orbitAround = time => get("orbit", { time });
