"""Every function that writes where the user says goes through the one check."""

import inspect
import shutil
from types import SimpleNamespace

import pytest

import freddie_core as freddie
from freddie_core import InputError, registry
from freddie_core.clock import iso
from helpers import START, orbit_table, part, write

SPAN = f"{iso(START + 100)},{iso(START + 200)}"
# The call, with `out` as one of its outputs; that output's ending; and the inputs that it must not replace.
CALLS = {
    "predict": (lambda f, out: freddie.predict(f.folder, model=f.model, out=out), ".csv", "data model"),
    "predict regions": (lambda f, out: freddie.predict(f.folder, regions=out), ".csv", "data"),
    "predict passages": (lambda f, out: freddie.predict(f.folder, passages=out), ".csv", "data"),
    "predict probabilities": (lambda f, out: freddie.predict(f.data, probabilities=out), ".parquet", "data"),
    "prepare": (lambda f, out: freddie.prepare(f.folder, labels=f.listed, out=out), ".h5", "data listed"),
    "train": (lambda f, out: freddie.train(data=f.store, from_=f.model, out=out), "", "store model"),
    "plot": (
        lambda f, out: freddie.plot(f.folder, labels=f.listed, model=f.model, out=out),
        ".png",
        "data listed model",
    ),
    "describe": (lambda f, out: freddie.describe(f.listed, f.folder, out=out), ".csv", "data listed"),
    "fit": (lambda f, out: freddie.fit(f.listed, f.folder, out=out), ".png", "data listed"),
    "compare": (lambda f, out: freddie.compare(f.listed, f.regions, out=out), ".csv", "listed regions"),
    "locate": (lambda f, out: freddie.locate(f.data, f.regions, out=out), ".csv", "data regions"),
    "intervals": (lambda f, out: freddie.intervals(f.regions, region="SK", out=out), ".csv", "regions"),
    "review": (
        lambda f, out: freddie.review(f.folder, labels=f.listed, no_browser=True, out=out),
        ".csv",
        "data listed",
    ),
    "report": (lambda f, out: freddie.report(f.listed, f.folder, out=out), ".html", "listed"),
    "search": (lambda f, out: freddie.search(data=f.store, out=out), ".csv", ""),
    "al": (lambda f, out: freddie.al(data=f.store, out=out), ".csv", ""),
    "evaluate": (lambda f, out: freddie.evaluate(data=f.store, model=f.model, plots=out.parent), ".png", "store model"),
}


@pytest.fixture
def files(tmp_path, store):
    return SimpleNamespace(
        folder=tmp_path / "data",
        data=write(tmp_path / "data" / "a.csv", orbit_table(part(0, 400)).write_csv()),
        listed=write(tmp_path / "list.csv", f"start,stop,boundary,direction\n{SPAN},SK,in\n"),
        regions=write(tmp_path / "regions.csv", f"start,stop,region\n{SPAN},SK\n"),
        model=tmp_path / shutil.copyfile(registry.models.default().path, tmp_path / "m.pt"),
        store=store.path,
    )


def test_no_function_with_an_output_is_left_out():
    functions = [name for name in freddie.__all__ if inspect.isfunction(getattr(freddie, name))]
    writing = {
        name for name in functions if {"out", "plots"} & inspect.signature(getattr(freddie, name)).parameters.keys()
    }
    assert writing == {name.split()[0] for name in CALLS}


@pytest.mark.parametrize("name", CALLS)
def test_an_input_a_read_only_file_and_a_loop_of_links_are_refused(files, tmp_path, name):
    call, ending, inputs = CALLS[name]
    locked = write(tmp_path / "locked", "mine")
    locked.chmod(0o444)
    (out := tmp_path / "out" / f"confusion{ending}").parent.mkdir()
    causes = {getattr(files, one): "already reads" for one in inputs.split()} | {locked: "read-only", out: "links"}
    for target, cause in causes.items():
        out.unlink(missing_ok=True)
        out.symlink_to(target)
        with pytest.raises(InputError, match=cause):
            call(files, out)
    out.unlink()
    with pytest.raises(InputError, match="exists and is not"):
        call(files, write(out, "somebody's notes"))
    assert locked.read_text() == "mine" and files.data.read_text().startswith("DATE")


def test_a_simulation_replaces_an_earlier_one_and_nothing_else(tmp_path):
    notes = write(tmp_path / "orbits" / "simulated-notes.csv", "mine")
    for orbits in (2, 1):
        freddie.simulate(tmp_path, orbits=orbits)
    assert [path.name for path in sorted(notes.parent.iterdir())] == ["simulated-0001.csv", notes.name]
    edited = write(tmp_path / "orbits" / "simulated-0001.csv", "edited")
    with pytest.raises(InputError, match="not as freddie wrote it"):
        freddie.simulate(tmp_path, orbits=1)
    assert edited.read_text() == "edited"
