// The model's corner, which says what learning has done; and exporting, and the end of the review.
import { alarm, ask, byId, confirmed, element, notice, on, showEnding } from "./dom.js";
import { tally } from "./queue.js";
import { send } from "./source.js";
import { state } from "./state.js";

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

on("progress", () => {
  if (!state.learning) return;
  const { busy, renewed, verdict, remarks, error } = state.learning;
  setText("verdict", verdict);
  setText("remarks", remarks.join(" "));
  setText("model", busy ? (renewed < 1 ? `Renewing the proposals, ${Math.floor(100 * renewed)} %` : "Learning") : `Model: ${state.model}`);
  byId("learning").ariaBusy = String(busy);
  alarm("learning", error && `Learning failed: ${error}. Your decisions are saved`);
});

on("entries", () => {
  const counts = tally();
  for (const button of byId("changes").querySelectorAll("button")) {
    Object.assign(button, { hidden: !counts[button.value], textContent: `${counts[button.value]?.toLocaleString("en")} ${button.value}` });
  }
  byId("changes").hidden = !byId("changes").querySelector("button:not([hidden])");
});

byId("changes").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  byId("show").value = byId("show").value === target.value ? "all" : target.value;
  byId("show").dispatchEvent(new Event("change"));
});

const ENDINGS = { csv: ".csv", amda: ".xml", passages: "-passages.csv" };

export async function exportCatalogue() {
  const what = await ask(byId("export")), confirmed_only = byId("confirmed-only").checked;
  if (!what) return;
  try {
    const file = await send("export", { what, confirmed_only }, response => response.blob());
    const link = element("a", { href: URL.createObjectURL(file), download: (confirmed_only ? "confirmed" : "reviewed") + ENDINGS[what] });
    link.click();
    alarm("export");
    notice(`exported ${link.download}; a copy is in the review's folder`);
  } catch (error) {
    alarm("export", `Not exported: ${error.message}`);
  }
}

export async function finish() {
  if (!await confirmed("End the review? Your decisions are kept, and the same command goes on from here.", "Finish")) return;
  notice("finishing");
  try {
    showEnding("The review has ended", [...await send("finish", {}), "You can close this tab."]);
  } catch (error) {
    alarm("export", `Not finished: ${error.message}`);
  }
}
