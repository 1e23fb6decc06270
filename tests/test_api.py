"""The commands as functions."""

import json
import logging
import os
import random
import shutil
import sys
import threading
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from matplotlib.dates import num2date

import freddie_core as fc
from freddie_core import registry
from freddie_core.api.calls import api_call
from freddie_core.memory import keep_freed_memory
from freddie_core.model.model_file import load_model, model_path, save_model
from freddie_core.regions import NAMES, runs
from freddie_core.store import Store
from helpers import write

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def orbit(orbit_files):
    return min(orbit_files[0].iterdir())


@pytest.fixture(scope="module")
def frame(orbit):
    return pd.read_csv(orbit)


@pytest.fixture(scope="module")
def prediction(frame):
    return fc.predict(frame)


def test_a_result_is_what_the_command_prints(freddie, orbit, orbit_files, store, tmp_path):
    regions, out, prepared = orbit_files[1], tmp_path / "a.csv", tmp_path / "a.h5"
    for result, arguments in [
        (fc.predict(str(orbit), out=out), ["predict", orbit, "--out", out]),
        (fc.compare(out, regions, worst=2), ["compare", out, regions, "--worst", 2]),
        (fc.prepare(orbit, labels=regions, out=prepared), ["prepare", orbit, "--labels", regions, "--out", prepared]),
        (fc.evaluate(data=store.path), ["evaluate", "--data", store.path]),
        *((fc.inspect(path), ["inspect", path]) for path in (out, store.path, model_path(None))),
        (fc.plugins(), ["plugins"]),
    ]:
        of_the_run = {"folder": None, "plots": None}
        assert result.to_dict() | of_the_run == freddie(*arguments, "--json").json | of_the_run
        assert "<p>" in result._repr_html_()
        assert "=" not in repr(result).splitlines()[0]


def test_dataframes_give_what_files_give_and_nothing_is_written(orbit, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    from_file, halves = fc.predict(orbit), fc.predict([frame[:15_000], frame[15_000:]])
    assert from_file.crossings["boundary"].to_list() == ["SK", "MP", "MP", "SK"]
    pd.testing.assert_frame_equal(halves.crossings, from_file.crossings.to_pandas())
    assert fc.predict(pl.read_csv(orbit)).regions.equals(from_file.regions)
    fc.plot(frame)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("column", ["bx=B1", ["bx=B1"], {"bx": "B1"}])
def test_a_column_is_named_in_any_form(frame, prediction, column):
    assert fc.predict(frame.rename(columns={"BX_MSO": "B1"}), column=column).crossings.equals(prediction.crossings)


def test_one_result_is_the_next_ones_argument(frame, prediction, orbit_files, tmp_path):
    assert fc.compare(prediction, orbit_files[1]).MP_events.paired == 2
    assert len(fc.compare(prediction, prediction.crossings).disagreements) == 0
    assert fc.inspect(prediction).to_dict()["SK"] == 2
    prepared = fc.prepare(frame, labels=prediction, out=tmp_path / "own.h5", faults="mask")
    assert fc.inspect(prepared).orbits["labelled"].min() == 1
    scores = fc.evaluate(data=prepared, regions=prediction, split=["train", "eval"])
    assert scores.macro_f1 == 1 == scores.orbit_scores["macro_f1"].min() == scores.scores["low"][0]
    assert "Confusion matrices" in Path(fc.report(scores)).read_text()
    assert str(prediction.crossings["start"][0].isoformat()) in Path(fc.report(prediction)).read_text()


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda path: fc.compare(path, path, worst=-1), "worst=-1"),
        (lambda path: fc.prepare(path, faults="keep"), "'drop' or 'mask'"),
        (lambda path: fc.prepare(dataset="simulated", orbits=0), "orbits=0"),
        (lambda path: fc.prepare(path, seed=1.5), "seed=1.5"),
        (lambda path: fc.prepare(path, split="halves"), "split='halves'"),
        (lambda path: fc.plot(path, orbit=1, start="2013-01-01"), "orbit="),
        (lambda path: fc.predict(path, column="bx"), "ROLE=NAME"),
        (lambda path: fc.predict(path, planet="vulcan"), "mercury"),
        (lambda path: fc.predict(path, decoder="best"), "ordered"),
        (lambda path: fc.predict(np.zeros((9, 7))), "DataFrame"),
        (lambda path: fc.predict([]), "measurements"),
        (lambda path: fc.predict(path, out=3), "out="),
        (lambda path: fc.compare(path.parent.glob("*"), path), "a list is a file"),
        (lambda path: fc.evaluate(model="messenger", regions=path), "model="),
        (lambda path: fc.inspect(), "prepare()"),
        (lambda path: fc.report(fc.plugins(), path), "go with a catalogue"),
    ],
)
def test_bad_arguments_are_refused_in_pythons_words(orbit, call, complaint):
    with pytest.raises(fc.InputError) as refusal:
        call(orbit)
    assert complaint in str(refusal.value) and " --" not in str(refusal.value)


def test_no_output_replaces_an_input(orbit, orbit_files, store, tmp_path):
    def linked(name, original):
        copy = shutil.copyfile(original, tmp_path / f"{name}{original.suffix}")
        (tmp_path / name).symlink_to(copy)
        return copy, tmp_path / name

    data, table = linked("a.csv", orbit)
    labels, picture = linked("b.png", orbit_files[1])
    own_store, _ = linked("confusion.png", store.path)
    for call in (
        lambda: fc.predict(data, regions=table),
        lambda: fc.prepare(data, labels=labels, out=labels),
        lambda: fc.plot(data, labels=labels, out=picture),
        lambda: fc.evaluate(data=own_store, plots=tmp_path),
    ):
        with pytest.raises(fc.InputError, match="already reads"):
            call()
    fc.predict(data, out=tmp_path / "found.csv")
    (tmp_path / "page.html").symlink_to(tmp_path / "found.csv")
    with pytest.raises(fc.InputError, match="already reads"):
        fc.report(out=tmp_path / "page.html")


def process_state():
    randoms = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
    handlers = list(logging.getLogger("freddie_core").handlers)
    return dict(os.environ), randoms, torch.get_num_threads(), threading.active_count(), handlers


def test_a_call_leaves_the_process_as_it_was_even_if_it_fails(frame, monkeypatch):
    @api_call
    def meddle() -> None:
        os.environ["FREDDIE_LEFT_OVER"] = os.environ.pop("FREDDIE_HOME")
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(5)
        torch.set_num_threads(torch.get_num_threads() + 1)
        raise KeyboardInterrupt

    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    before = process_state()
    fc.predict(frame)
    with pytest.raises(KeyboardInterrupt):
        meddle()
    assert process_state() == before
    assert not keep_freed_memory.cache_info().currsize


def test_a_notebook_shows_progress_notes_and_names_as_text(orbit, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger("freddie_core"), "hasHandlers", lambda: False)
    bad = write(tmp_path / "bad.csv", "no table")
    fc.predict([orbit, bad])
    assert capsys.readouterr().err.startswith("Note: skipped")
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    result = fc.predict(orbit, out=tmp_path / f"{MARKUP}.csv")
    assert "Predicting" in capsys.readouterr().err
    assert "&lt;img" in result._repr_html_() and MARKUP not in result._repr_html_()
    assert MARKUP in repr(result) and "report('predict-" in repr(result)


def test_a_model_is_known_by_its_content(shipped, tmp_path):
    shutil.copyfile(model_path(None), tmp_path / "m.pt")
    assert fc.inspect(tmp_path / "m.pt").parameters == shipped.parameter_count()


def test_a_damaged_run_is_named_and_blocks_no_other(freddie, orbit, tmp_path):
    sound, damaged = (fc.predict(orbit, out=tmp_path / name) for name in ("sound.csv", "damaged.csv"))
    write(damaged.folder / "result.json", "{}")
    assert "result.json: missing or damaged" in freddie("report", damaged.folder.name).refusal
    latest = freddie("report", "--json")
    assert latest.json["run"] == sound.folder.name and damaged.folder.name in latest.err
    assert freddie("report", tmp_path / "sound.csv", "--json").json["run"] == sound.folder.name
    assert freddie("report", tmp_path / "damaged.csv", "--json").json["run"] is None  # it is still a list
    write(sound.folder / "result.json", json.dumps([1]))
    assert "damaged" in freddie("report").refusal


def test_evaluate_says_which_orbits_the_model_was_trained_on(store, tmp_path):
    model, (seen, *_) = load_model(), store.split("eval")
    model.amend(simulated=True, trained_on=((seen.start + 300, seen.stop + 300),))
    save_model(model, tmp_path / "model.safetensors")
    result = fc.evaluate(data=store.path, model=tmp_path / "model.safetensors", split="eval")
    assert result.orbits_trained_on == 1 and result.orbit_scores["trained_on"].to_list() == [True, False, False]
    assert result.unseen_macro_f1 == result.macro_f1 != result.seen_macro_f1
    assert all("trained on 1 of the 3 orbits" in text for text in (repr(result), Path(fc.report(result)).read_text()))


@pytest.fixture(scope="module")
def earth(tmp_path_factory):
    return fc.prepare(
        dataset="simulated", planet="earth", orbits=2, faults="mask", out=tmp_path_factory.mktemp("earth") / "store.h5"
    )


def test_a_store_is_of_one_planet(earth):
    with pytest.raises(fc.InputError, match="of Earth, not of Mercury"):
        fc.evaluate(data=earth, planet="mercury")


def test_a_model_meets_another_planet_only_when_asked(earth, monkeypatch, tmp_path, caplog):
    model = load_model()
    model.amend(trained_elsewhere={})
    save_model(model, tmp_path / "mercury.safetensors")
    own = replace(registry.models.default(), path=tmp_path / "mercury.safetensors", planets=())
    monkeypatch.setitem(vars(registry.models), "_entries", {own.name: (own, "freddie")})
    with pytest.raises(fc.InputError, match="planet='earth' to use"):
        fc.plot(data=earth)
    assert not caplog.text
    for named in ({"planet": "earth"}, {"model": "general"}):
        caplog.clear()
        fc.plot(data=earth, panels="regions", **named)
        assert "trained on Mercury, and is used on Earth" in caplog.text


def test_a_named_model_brings_its_planet(tmp_path):
    model = load_model()
    model.amend(planet="earth")
    save_model(model, tmp_path / "earth.safetensors")
    fc.simulate(tmp_path / "earth", planet="earth", orbits=1)
    found = fc.predict(tmp_path / "earth" / "orbits", model=tmp_path / "earth.safetensors")
    assert found.planet == "earth" and "x_gse_km" in found.crossings.columns


def test_scores_plots_and_pages_count_seconds_whatever_the_tick(earth):
    store, late = Store(Path(earth)), np.timedelta64(36, "s")
    rows = [
        (
            np.datetime64(12 * (orbit.start + start), "s") + late,
            np.datetime64(12 * (orbit.start + stop), "s") + late,
            NAMES[region],
        )
        for orbit in store.orbits
        for start, stop, region in np.column_stack(runs(store.labels_of(orbit))).tolist()
        if region >= 0
    ]
    scores = fc.evaluate(data=earth, regions=pd.DataFrame(rows, columns=["start", "stop", "region"]), split="all")
    assert scores.SK_edge_error == scores.MP_edge_error == 36 and scores.orbits_trained_on == 0
    assert scores.seconds == sum(stop - start for start, stop, _ in rows) / np.timedelta64(1, "s")
    assert scores.orbit_scores["start"].to_list() == earth.orbits["start"].to_list()
    assert "in GSE coordinates" in (page := Path(fc.report(scores)).read_text()) and "<td>12 s;" in page

    first = earth.orbits.row(0, named=True)
    field = fc.plot(data=earth, planet="earth", orbit=1).axes[0]
    shown = [num2date(limit).replace(tzinfo=None) for limit in field.get_xlim()]
    assert "GSE" in field.get_ylabel() and abs(shown[0] - first["start"]) + abs(shown[1] - first["stop"]) < timedelta(
        seconds=1
    )
