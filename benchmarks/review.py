"""The page's speed in Chromium, and the server's memory, in the review of a whole mission.

    python benchmarks/review.py SCRATCH_FOLDER [--orbits 4000]

The mission is one simulated day over and over, and so is its catalogue, with confidences that scatter the queue over
all of it. The real `freddie review` serves it, and needs 0.8 MB of scratch data an orbit. The person draws every
crossing wider than the model does, so that the model learns and all proposals are renewed meanwhile.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from repeated_day import DAY, MISSION_START, ORBITS_A_DAY
from timing import freddie

# From the key or click until the field, the probabilities and the orbit of another crossing are on the screen.
STOPWATCH = """() => {
  const busy = id => document.getElementById(id).ariaBusy === "true";
  const shown = () => card.dataset.entry, before = shown();
  const frame = () => new Promise(requestAnimationFrame);
  window.took = new Promise(resolve => {
    const listening = new AbortController(), start = async ({ timeStamp }) => {
      listening.abort();
      do await frame(); while (shown() === before || busy("stack") || busy("overview"));
      setTimeout(() => resolve(performance.now() - timeStamp));
    };
    const options = { capture: true, signal: listening.signal };
    for (const type of ["keydown", "pointerdown"]) addEventListener(type, start, options);
  });
}"""
# Widens the crossing, and gives the time until most of the next twenty are those of the model that has learned.
# A correction that leaves the model as it was gives none.
RENEWAL = """async () => {
  const [{ current, state }, { move }] = await Promise.all(
    ["state", "deciding"].map(name => import(`./${name}.js`)));
  const { start, stop } = current(), { model } = state, began = performance.now();
  await move(current(), { start: start - 60, stop: stop + 60 });
  const isRenewed = id => state.model.endsWith(state.entries.get(id)?.proposed?.model_version);
  while (state.model === model || state.wanted.slice(0, 20).filter(isRenewed).length < 10) {
    const waited = performance.now() - began;
    if (waited > 4000) return state.model === model ? null : waited;
    if (state.model === model && !state.learning.busy) return null;
    await new Promise(requestAnimationFrame);
  }
  return performance.now() - began;
}"""
LOOKING = 300  # milliseconds at each crossing


def predict_mission(folder: Path, days: int) -> int:
    """Leaves a run as if all the days had been predicted. Gives the number of crossings."""
    (count := folder / "days.txt").write_text("1")
    plugin, out = Path(__file__).with_name("repeated_day.py"), folder / "crossings.csv"
    said = freddie("--plugin", plugin, "predict", count, "--dataset", "repeated-day", "--out", out, "--json")
    path = Path(json.loads(said)["folder"]) / "result.json"
    result, chance = json.loads(path.read_text()), random.Random(0)

    def shifted(crossing: dict, day: int) -> dict:
        times = [name for name in crossing if name.startswith(("start", "stop"))]
        moved = {name: (np.array(crossing[name]) + day * DAY).tolist() for name in times}
        passages = [shifted(passage, day) for passage in crossing.get("passages", ())]
        return crossing | moved | {"confidence": round(chance.random(), 3), "passages": passages}

    rows = result["predicted"]["crossings"]
    rows[:] = [shifted(crossing, day) for day in range(days) for crossing in rows]
    result["origin"]["extent"] = zlib.crc32(str([(MISSION_START, MISSION_START + days * DAY)]).encode())
    path.write_text(json.dumps(result))
    count.write_text(str(days))
    out.unlink()
    return len(rows)


def click_far_away(page: Page) -> None:
    page.evaluate("catalogue.scrollTop = Math.random() * catalogue.scrollHeight")
    page.wait_for_timeout(100)
    page.mouse.click(100, 400)


def measure(page: Page, server: psutil.Process, name: str, step: Callable[[], float | None], repeats: int) -> None:
    times, processor = [], 0.0
    for _ in range(repeats):
        page.wait_for_timeout(LOOKING)
        before = sum(server.cpu_times()[:2])
        if (took := step()) is not None:
            times.append(took)
            processor += 1e3 * (sum(server.cpu_times()[:2]) - before)
    median, slow = np.percentile(times, [50, 95])
    print(f"| {name} | {len(times)} | {median:.0f} | {slow:.0f} | {processor / len(times):.0f} |", flush=True)


def until_shown(page: Page, act: Callable[[], None]) -> float:
    page.evaluate(STOPWATCH)
    act()
    return page.evaluate("took")


def until_renewed(page: Page) -> float | None:
    until_shown(page, lambda: page.keyboard.press("j"))
    return page.evaluate(RENEWAL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--orbits", type=int, default=4_000)
    parser.add_argument("--repeats", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder, sync_playwright() as playwright:
        os.environ["FREDDIE_HOME"], days = folder, -(-arguments.orbits // ORBITS_A_DAY)
        crossings, began = predict_mission(Path(folder), days), time.monotonic()
        command = [sys.executable, "-m", "freddie_cli", "review", "--no-browser"]
        server = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            url = next(line.split()[-1] for line in server.stdout if line.startswith("Open "))
            print(f"{days * ORBITS_A_DAY:,} orbits, {crossings:,} crossings; up in {time.monotonic() - began:.0f} s")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
            page = browser.new_page(viewport={"width": 1440, "height": 860})
            page.set_default_timeout(300_000)
            page.goto(url)
            page.locator("#stack[aria-busy=false]").wait_for()
            print("| step | times | median ms | 95th percentile | server's processor ms |\n" + "|---" * 5 + "|")
            steps = {
                "correct, until the next twenty are renewed": lambda: until_renewed(page),
                "accept, and go on": lambda: until_shown(page, lambda: page.keyboard.press("a")),
                "click a row far away": lambda: until_shown(page, lambda: click_far_away(page)),
            }
            for name, step in steps.items():
                measure(page, server, name, step, arguments.repeats)
            for _ in range(12):
                page.keyboard.press("-")
                page.locator("#stack[aria-busy=false]").wait_for()
            page.request.post(f"{url}api/export", data={"what": "amda"}, timeout=300_000)
            status = Path(f"/proc/{server.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) * 1_024 / 1e6
            print(f"The server's peak memory, after the widest zoom and an export: {peak:.0f} MB")
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    main()
