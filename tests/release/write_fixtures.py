"""Writes the latest release's fixtures from simulated data: python -m release.write_fixtures

It uses that release's private names, so a checkout of it and its tests/ must be on the path, after this package.
Never rewrite the fixtures to make a test pass.
"""

import io
import json
import os
import shutil
import tarfile
import tempfile
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from freddie_cli.main import run
from freddie_core import Detector, hookimpl, registry, review
from freddie_core.contracts import Dataset, RegionList, Series, Source
from freddie_core.contracts.clock import iso
from freddie_core.contracts.regions import NAMES, runs
from freddie_core.experiments.experiment import Experiment
from freddie_core.learning import training
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import Plan, simulate_orbit
from helpers import HEADER, SHORT_PERIOD, START, as_text, at, rows_of
from release.archive import LATEST, PLACEHOLDER, replace_in_json
from release.commands import FINISHED, UNFINISHED
from reviewer import Client

STRIDE, STARTS = 24, [START + number * 31 * SHORT_PERIOD for number in range(6)]
STORES = {"nine": (9, STARTS), "six": (6, STARTS), "unlabelled": (9, []), "partly": (9, STARTS[:1])}
CONFIGS = {
    "mlp.toml": "batch_size = 16\nchecks = 4\noptions = {width = 4, layers = 1}",
    "unet.toml": "batch_size = 2\nchecks = 1\noptions = {width = 3, kernel = 3}",
    "narrow.toml": "batch_size = 16\nfeatures = ['field']\noptions = {width = 2}",
}


def simulated(start):
    series, regions = simulate_orbit(Plan(start, SHORT_PERIOD, seed=1), MERCURY)
    return Series(series.time, series.values.round(1)), regions.between(start, start + SHORT_PERIOD)


def short_orbit(start):
    """Twenty minutes of a true track, with the field and the regions of a whole orbit."""
    series, labels = simulated(start)
    seconds = SHORT_PERIOD // STRIDE
    values = np.hstack([series.values[9_000 : 9_000 + seconds, :3], series.values[::STRIDE, 3:]])
    return Series(series.time[:seconds], values), labels[::STRIDE]


def region_list(start, labels):
    first, last, regions = runs(labels)
    return RegionList(start + first, start + last, regions)


class ShortOrbits:
    @staticmethod
    @hookimpl
    def register_datasets():
        def dataset(name, columns, labelled):
            def load(start):
                series, labels = short_orbit(start)
                lists = [region_list(start, labels)] if start in labelled else []
                return [Series(series.time, series.values[:, :columns]), *lists]

            sources = [Source(iso(start), lambda start=start: load(start), one_orbit=True) for start in STARTS]
            return Dataset(name=name, summary="", read=lambda request: sources, needs_files=False, simulated=True)

        return [dataset(name, *shape) for name, shape in STORES.items()]


def freddie(line, status=0):
    with redirect_stdout(io.StringIO()) as out:
        assert run(line.split()) == status, line
    return out.getvalue()


def result(line):
    return json.loads(freddie(f"{line} --json"))


def latest_run():
    return result("runs")["runs"][-1]["name"]


@contextmanager
def working_in(folder):
    # Not restored afterwards: Ray's token is in the environment, and must stay the same within a process.
    os.environ.update(FREDDIE_HOME=str(folder / "work"), no_proxy="127.0.0.1")
    with chdir(folder):
        yield


def write_inputs():
    def write_regions(name, labels):
        rows = [[iso(s + a), iso(s + b), NAMES[r]] for s in labels for a, b, r in np.column_stack(runs(labels[s]))]
        Path(name).write_text(as_text([["start", "stop", "region"], *rows]))

    header = [*HEADER, "DBX_MSO", "DBY_MSO", "DBZ_MSO"]
    orbit, labels = simulated(START)
    Path("orbit.csv").write_text(as_text([HEADER, *rows_of(Series(orbit.time, orbit.values[:, :6]))]))
    write_regions("orbit-regions.csv", {START: labels})
    Path("short.csv").write_text(as_text([header, *rows_of(short_orbit(START)[0])]))
    write_regions("short-regions.csv", {start: short_orbit(start)[1] for start in STARTS})
    for name, text in CONFIGS.items():
        Path(name).write_text(text)
    for name in STORES:
        freddie(f"prepare --dataset {name} --faults mask --out {name}.h5")


def interrupted(name, owner, function, when):
    """Ctrl-C, just after the call of `function` that `when` picks."""
    original = getattr(owner, function)

    def stopping(*arguments):
        original(*arguments)
        if when(*arguments):
            raise KeyboardInterrupt

    with patch.object(owner, function, stopping):
        freddie(UNFINISHED[name], status=130)
    return latest_run()


def true_answer(question):
    (start,) = map(at, question["asked"])
    crossings = region_list(start, short_orbit(start)[1]).crossings()
    rows = [["1", iso(c.start), iso(c.stop), c.boundary.name, c.direction, "ok"] for c in crossings]
    return as_text([["orbit", "start", "stop", "boundary", "direction", "status"], *rows])


def waiting_for_a_person():
    question = result(UNFINISHED["person"])
    Path(question["review"]).write_text(true_answer(question))
    Path("answer.csv").write_text(true_answer(result(f"al --resume {latest_run()}")))
    return latest_run()


def write_runs():
    def later_trial(experiment, trial, event):
        return (
            any(other.state == "finished" for other in experiment.trials.values())
            and trial.state != "finished"
            and event.rung
        )

    finished = {}
    for name, line in FINISHED.items():
        freddie(line)
        finished[name] = latest_run()
    unfinished = {
        "train": interrupted("train", training, "save_checkpoint", lambda path, parts, rng, step, seconds: step == 4),
        "search": interrupted("search", Experiment, "on_event", later_trial),
        "al": interrupted(
            "al", Experiment, "on_event", lambda experiment, trial, event: "Round" in type(event).__name__
        ),
        "features": interrupted("features", Experiment, "on_event", later_trial),
        "person": waiting_for_a_person(),
    }
    return {"finished": finished, "unfinished": unfinished}


def write_review():
    """A decision of each kind, one of them undone. What `review` exports of them goes to released/."""
    with review("orbit.csv", no_browser=True) as served:
        tab = Client(served.url)
        shock, inbound, outbound, last = tab.entries
        tab.decide("accept", shock)
        tab.decide("move", inbound, start=inbound.start - 20, stop=inbound.stop + 30)
        tab.decide("note", tab.entry(inbound.id), note="wider; see Bz")
        tab.decide("unsure", outbound)
        tab.decide("reject", last)
        tab.decide("no_crossing", start=START + 100, stop=START + 700)
        tab.decide("reject", tab.entry(shock.id))
        tab.decide("undo")
        served.crossings.write_csv("released/reviewed.csv")


def write_answers():
    Path("released").mkdir()
    for model in ("window", "unet"):
        table = Detector(f"{model}.safetensors", device="cpu").probabilities(pl.read_csv("short.csv"))
        table.write_csv(f"released/{model}.csv", float_precision=5)


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def pack(folder):
    """MLflow's records hold paths that cannot be rewritten; Ray's scratch and the pictures are never read again."""
    for pattern in ("work/mlflow*", "**/ray", "**/*.png", "**/*.html", "**/*.lock"):
        for path in list(folder.glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    replace_in_json(folder, str(folder), PLACEHOLDER)
    with tarfile.open(LATEST.fixtures / "written.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            assert path.suffix == ".sqlite" or str(folder).encode() not in path.read_bytes(), path
            archive.add(path, path.relative_to(folder), filter=anonymous)


def main():
    registry._plugins()[0].register(ShortOrbits())
    with tempfile.TemporaryDirectory() as folder, working_in(Path(folder)):
        write_inputs()
        facts = write_runs()
        write_answers()
        write_review()
        facts["stores"] = {name: result(f"inspect {name}.h5") | {"store": None} for name in ("nine", "six")}
        pack(Path(folder))
    sections = (
        f"{json.dumps(section)}: {{\n"
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in own.items())
        + "\n}"
        for section, own in facts.items()
    )
    (LATEST.fixtures / "expected.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
