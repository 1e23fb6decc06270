// The current entry in words, and the boxes in which its times and its note are typed.
import { edit, inTurn, move, refuse, unsavedTyping } from "./deciding.js";
import { alarm, byId, capital, on } from "./dom.js";
import { CHANGES } from "./queue.js";
import { readOnly } from "./source.js";
import { colourOf, current, isCrossing, isGraze, longName, mention, nameOf, regionAfter, regionBefore, state } from "./state.js";
import { duration, parseTime, stamp } from "./time.js";
import { drafted, goHome, isInView, view } from "./view.js";

const FLAG_WORDS = { cut_start: "starts where data begins", cut_stop: "stops where data ends", in_gap: "lies in a gap", graze: "" };

function facts(entry) {
  const { radius, frame } = state.setting, { confidence, existence } = entry.proposed ?? {};
  const place = entry.position?.map(km => (km / radius).toFixed(2).replace("-", "\u2212")).join(", ");
  return [
    entry.decided_by && `by ${entry.decided_by}`,
    typeof existence === "number" && `exists ${existence.toFixed(2)}`,
    typeof confidence === "number" && `confidence ${confidence.toFixed(2)}`,
    duration(entry.stop - entry.start),
    entry.passages.length > 1 && `${entry.passages.length} passages`,
    ...entry.flags.map(flag => FLAG_WORDS[flag] ?? flag),
    place && `${frame} ${place} radii`,
  ].filter(Boolean).join(" \u00b7 ");
}

function describeSequence(entry) {
  const own = state.conflicts.find(pair => pair.includes(entry?.id)), count = state.conflicts.length;
  if (own) {
    const [earlier, later] = own.map(id => state.entries.get(id)), name = one => (one.id === entry.id ? "this one" : `the ${mention(one)}`);
    return `Cannot be: ${name(earlier)} ends in the ${nameOf(regionAfter(earlier))}, but ${name(later)} starts in the ${nameOf(regionBefore(later))}.`;
  }
  if (count) return `${count === 1 ? "A sequence" : `${count} sequences`} of regions elsewhere cannot be. Press ! to go there.`;
  if (!entry || !isCrossing(entry)) return "";
  return `From the ${nameOf(regionBefore(entry))} ${isGraze(entry) ? "and back" : `to the ${nameOf(regionAfter(entry))}`}`;
}

function render() {
  const entry = drafted(), sequence = describeSequence(entry), line = entry ? facts(entry) : "";
  byId("kind").textContent = entry ? longName(entry) : "No crossing chosen";
  byId("swatch").style.background = entry ? colourOf(entry.region) : "#cfd6e0";
  byId("status").textContent = entry ? capital(CHANGES[entry.change] ?? entry.status) : "";
  Object.assign(byId("status").dataset, { status: entry?.status, change: entry?.change ?? "" });
  byId("card").dataset.entry = entry?.id ?? "";
  Object.assign(byId("facts"), { textContent: line, title: line });
  Object.assign(byId("conflict"), { textContent: sequence, title: sequence, className: state.conflicts.length ? "bad" : "" });
  byId("change-region").firstChild.textContent = !entry || isCrossing(entry) ? "Boundary" : "Region";
  for (const form of forms) form.show(entry);
}

// Boxes that are saved together: by Enter, or by leaving them all. Escape drops what was typed.
// Text belongs to the entry on which it was begun. If it cannot be saved there it stays in its box, until Enter sends it anew.
class TypedForm {
  #typing = null;

  // `save` gets the entry and the text of each box that was typed in, and tells whether that is stored.
  constructor(words, ids, textOf, save) {
    Object.assign(this, { words, boxes: ids.map(byId), textOf, save });
    for (const box of this.boxes) {
      box.readOnly = readOnly;
      box.addEventListener("focus", () => current() && !isInView(current()) && goHome());
      box.addEventListener("input", () => this.#typedIn(box));
      box.addEventListener("blur", ({ relatedTarget }) => document.hasFocus() && !this.boxes.includes(relatedTarget) && this.#send());
      box.addEventListener("keydown", ({ key }) => {
        if (key === "Escape") this.drop();
        if (key === "Enter") this.#send(true);
        if (key === "Escape" || key === "Enter") box.blur();
      });
    }
    unsavedTyping.push(() => this.#typing?.failed && words);
    addEventListener("beforeunload", event => this.#typing && event.preventDefault());
  }

  drop() {
    this.#typing = null;
    alarm(this.words);
    render();
  }

  show(entry) {
    const typing = this.#typing;
    if (typing?.id && typing.id !== entry?.id && !typing.sent && !typing.failed) {
      typing.failed = true;
      alarm(this.words, `${this.words} is not saved, since its crossing is gone from this page. Choose one and press Enter in the box, or drop it with Esc`);
    }
    for (const box of this.boxes) {
      const text = entry ? this.textOf(entry, box.id) : "", isTyped = Boolean(typing?.texts[box.id] !== undefined);
      Object.assign(box, { disabled: !entry && !typing, ariaInvalid: String(isTyped && typing.failed) });
      if (isTyped || box.value === text) continue;
      box.value = text;
      if (box === document.activeElement) box.select();
    }
  }

  #typedIn(box) {
    if (!this.#typing || this.#typing.sent) {
      const typing = this.#typing = { texts: {}, sent: false, failed: false };
      // In turn, since a key that came before may yet lead to another entry.
      inTurn(() => Object.assign(typing, { id: state.currentId, revision: state.revision }));
    }
    this.#typing.texts[box.id] = box.value;
  }

  async #send(anew = false) {
    const typing = this.#typing;
    if (!typing || typing.sent || (typing.failed && !anew)) return;
    let saved = false;
    typing.sent = true;
    await inTurn(async () => {
      const entry = typing.failed ? current() : state.entries.get(typing.id);
      if (entry) saved = await this.save(entry, typing.texts, typing.failed ? state.revision : typing.revision);
      else refuse(`${this.words} is not saved, since no crossing is chosen`);
      Object.assign(typing, { sent: saved, failed: !saved });
    });
    Object.assign(typing, { sent: saved, failed: !saved });
    if (saved && this.#typing === typing) this.drop();
    else render();
  }
}

async function saveTimes(entry, texts, revision) {
  const edges = Object.fromEntries(Object.entries(texts).map(([edge, text]) => [edge, parseTime(text, entry[edge])]));
  if (Object.values(edges).includes(null)) {
    refuse(`write a time like ${stamp(entry.start)}, or only the time of day`);
    return false;
  }
  if (Object.entries(edges).every(([edge, time]) => time === entry[edge])) return true;
  if (!await move(entry, edges, revision)) return false;
  if (entry.id === state.currentId && Object.values(edges).some(time => time < view.start || time > view.stop)) goHome();
  return true;
}

const saveNote = async (entry, { note }, revision) => note === entry.note || Boolean(await edit(entry, "note", { note }, () => "the note", revision));

const forms = [
  new TypedForm("the time that you typed", ["start", "stop"], (entry, edge) => stamp(entry[edge]), saveTimes),
  new TypedForm("your note", ["note"], entry => entry.note, saveNote),
];

export const dropTyping = () => forms.forEach(form => form.drop());

on("current entries draft", render);
