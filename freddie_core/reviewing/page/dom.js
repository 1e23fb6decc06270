// What every part of the page builds on: elements, events, dialogs and messages.
export const byId = id => document.getElementById(id);

// Children that are strings become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A cleared context that counts in CSS pixels.
export function sheetOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

export function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (!waiting) requestAnimationFrame(() => { waiting = false; work(); });
    waiting = true;
  };
}

export function followPointer(target, event, onMove, onEnd = () => {}) {
  const following = new AbortController(), options = { signal: following.signal };
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", onMove, options);
  for (const type of ["pointerup", "pointercancel"]) {
    target.addEventListener(type, last => { following.abort(); onEnd(last); }, options);
  }
}

// Gives the value of the button that closed it; an empty one for Escape.
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

export async function confirmed(question, answer) {
  const dialog = byId("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("button").textContent = answer;
  return Boolean(await ask(dialog));
}

// Runs `load` whenever it is asked to, but one at a time, and only for the latest of the wishes that waited.
export function latestOnly(load) {
  let running = null, again = false;
  const run = async () => {
    try {
      do {
        again = false;
        await load();
      } while (again);
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    return running ??= Promise.resolve().then(run);
  };
}

// An event is named after what has changed: setting, entries, progress, queue, order, current, view, field or draft.
// `opened` comes once all of the review is there.
const bus = new EventTarget();

export function on(names, listener) {
  for (const name of names.split(" ")) bus.addEventListener(name, () => listener());
}

export function tell(name) {
  bus.dispatchEvent(new Event(name));
}

export const capital = text => text[0].toUpperCase() + text.slice(1);
const sentence = text => (/^[a-z]+:? /.test(text) ? capital(text) : text).replace(/\.?$/, ".");

// It stays until the next one.
export function notice(text, bad = false) {
  Object.assign(byId("notice"), { textContent: sentence(text), title: text, className: bad ? "bad" : "" });
}

const alarms = new Map();

// For what must not be overlooked. Without a text, that cause is over.
export function alarm(cause, text) {
  if (text ? alarms.get(cause) === text : !alarms.has(cause)) return;
  if (text) alarms.set(cause, text);
  else alarms.delete(cause);
  byId("alarm").replaceChildren(...[...alarms.values()].map(line => element("p", {}, sentence(line))));
  byId("alarm").hidden = !alarms.size;
}

export function showEnding(heading, lines) {
  const ending = byId("ending");
  ending.querySelector("h2").textContent = heading;
  ending.querySelector("div").replaceChildren(...lines.map(line => element("p", {}, line)));
  ending.hidden = false;
}

export const hasEnded = () => !byId("ending").hidden;
