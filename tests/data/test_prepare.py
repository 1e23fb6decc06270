import os
import shutil
import tracemalloc
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

import freddie_core
from freddie_core import InputError, recording
from freddie_core.clock import iso
from freddie_core.io.reading import read_recording
from freddie_core.orbits import orbits_of
from freddie_core.preparing import prepare, share_out
from freddie_core.read_options import ReadOptions
from freddie_core.regions import UNKNOWN, runs
from freddie_core.store import Store
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import simulate
from helpers import CONSECUTIVE, START, first_orbits_regions, mission, orbit_table, part, without, write
from helpers import SHORT_PERIOD as PERIOD


def test_the_store_holds_the_files_and_their_labels(freddie, orbit_files, workspace):
    folder, regions = orbit_files
    summary = freddie("prepare", folder, "--labels", regions, "--json").json
    series, labels = mission()
    store = Store(workspace / "store.h5")
    np.testing.assert_allclose(store.values, series.values, atol=2e-3)
    np.testing.assert_array_equal(store.labels, labels)
    assert summary["splits"] == {"train": 2, "eval": 1, "test": 1}
    assert list(summary["class_shares"].values()) == pytest.approx(np.bincount(labels) / len(labels))
    assert freddie("inspect", "--json").json["orbits"] == summary["orbits"]
    with h5py.File(store.path) as file:
        np.testing.assert_array_equal(file["labels"], labels)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """A sound orbit, one with NaNs, one with missing seconds, one that ends in a crossing, and a stub."""
    folder = tmp_path_factory.mktemp("faulty")
    orbits = [part(n * PERIOD, (n + 1) * PERIOD) for n in range(4)]
    orbits[1].values[5_000:5_030, 4] = np.nan
    orbits[2] = without(orbits[2], np.arange(7_000, 7_004))
    last_shock = np.flatnonzero(mission()[1] == 1)[-1]
    orbits[3] = part(3 * PERIOD, last_shock)
    for number, series in enumerate([*orbits, part(-3, None)], 1):
        orbit_table(series).write_csv(folder / f"messenger-{number:04}.csv")
    return folder


def faults_of(rows):
    return {row["source"][10:14]: row["faults"] for row in rows}


def test_the_thesis_rules_drop_orbits_and_say_why(freddie, faulty, orbit_files):
    summary = freddie("prepare", faulty, "--labels", orbit_files[1], "--faults", "drop", "--json").json
    assert faults_of(summary["orbits"]) == {"0001": []}
    assert faults_of(summary["left_out"]) == {
        "0002": ["NaN values"],
        "0003": ["missing seconds"],
        "0004": ["overhanging crossing", "part of an orbit"],
        "0005": ["too short"],
    }
    assert not summary["has_spread"]


def test_masking_keeps_the_good_seconds_and_unlabels_the_rest(freddie, faulty, orbit_files, workspace):
    freddie("prepare", faulty, "--labels", orbit_files[1])
    store = Store(workspace / "store.h5")
    bad = np.r_[PERIOD + 5_000 : PERIOD + 5_030, 2 * PERIOD + 7_000 : 2 * PERIOD + 7_004]
    np.testing.assert_array_equal(np.flatnonzero(store.labels == UNKNOWN), bad)
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(store.values).any(1)), bad[:30])  # four seconds are bridged


def test_a_split_file_keeps_an_overhang_but_not_missing_data(freddie, faulty, orbit_files, tmp_path):
    rows = [
        f"{iso(plan.start)};{iso(plan.start + PERIOD)};{name}"
        for plan, name in zip(CONSECUTIVE[1:], ["Train", "val", "TEST"], strict=True)
    ]
    split = write(tmp_path / "split.csv", "\n".join(["Start;Stop;Split", *rows]))
    summary = freddie(
        "prepare", faulty, "--labels", orbit_files[1], "--split", split, "--faults", "drop", "--json"
    ).json
    assert [(row["split"], row["faults"]) for row in summary["orbits"]] == [
        ("test", ["overhanging crossing", "part of an orbit"])
    ]
    assert faults_of(summary["left_out"])["0001"] == ["not in the split file"]


def test_the_three_sigma_rule_drops_the_orbit_with_a_spike(tmp_path):
    with read_recording(None, ReadOptions(dataset="simulated"), orbits=13) as reading:
        start = orbits_of(reading)[4][0]
        spike = part(0, 5, columns=9)
        spike.values[:, 3] = 12_000
        reading.add("spike", [type(spike)(spike.time - START + start + 100, spike.values)], rank=-1)
        (left_out,) = prepare(reading, [], tmp_path / "store.h5", drop_faulty=True).contents.left_out
    assert (left_out.start, left_out.faults) == (start, ("calibration spike", "three-sigma field"))


def test_orbits_that_a_list_does_not_reach_are_unlabelled_and_in_no_split(freddie, orbit_files, tmp_path):
    folder, regions = orbit_files
    first_orbit = first_orbits_regions(regions, tmp_path / "few.csv")
    summary = freddie("prepare", folder, "--labels", first_orbit, "--json").json
    assert [(row["split"], row["labelled"]) for row in summary["orbits"]] == [("train", 1), *[("unlabelled", 0)] * 3]


def test_a_list_that_overlaps_no_data_leaves_the_earlier_store_alone(freddie, orbit_files, store, tmp_path):
    folder, regions = orbit_files
    out = write(tmp_path / "store.h5", store.path.read_bytes())
    elsewhen = write(tmp_path / "list.csv", regions.read_text().replace("2013-", "2014-"))
    refusal = freddie("prepare", folder, "--labels", elsewhen, "--out", out).refusal
    assert "list.csv" in refusal and "overlaps no data" in refusal
    assert out.read_bytes() == store.path.read_bytes()


def test_scraps_of_orbits_are_marked_and_never_scored(freddie, orbit_files, tmp_path):
    orbit_table(part(PERIOD - 1_500, 3 * PERIOD + 1_500)).write_csv(path := tmp_path / "days.csv")
    orbits = freddie("prepare", path, "--labels", orbit_files[1], "--split", "Chronological", "--json").json["orbits"]
    scrap = ("train", ["part of an orbit"])
    assert [(o["split"], o["faults"]) for o in orbits] == [scrap, ("train", []), ("eval", []), scrap]


def test_a_later_list_of_the_same_format_corrects_an_earlier_one(freddie, orbit_files, tmp_path, workspace):
    folder, regions = orbit_files
    edge = int(np.argmax(mission()[1] == 1))
    earlier = write(tmp_path / "a.csv", regions.read_text().replace(iso(START + edge), iso(START + edge - 90)))
    for lists, label in (((earlier, regions), 0), ((regions, earlier), 1)):
        assert freddie("prepare", folder, *(f"--labels={path}" for path in lists)).status == 0
        assert (Store(workspace / "store.h5").labels[edge - 90 : edge] == label).all()


def test_an_orbit_that_a_list_leaves_holes_in_is_marked(freddie, orbit_files, tmp_path):
    lines = orbit_files[1].read_text().splitlines()
    holed = write(tmp_path / "holed.csv", "\n".join(lines[:5] + lines[6:]))
    orbits = freddie("prepare", orbit_files[0], "--labels", holed, "--json").json["orbits"]
    assert [orbit["faults"] for orbit in orbits] == [["partly labelled"], [], [], []]


def test_a_store_may_lack_the_position_and_keeps_plasma_that_some_orbits_have(
    freddie, orbit_files, tmp_path, workspace
):
    field = orbit_table(part(0, 2 * PERIOD)).drop("X_MSO", "Y_MSO", "Z_MSO")
    field.write_csv(tmp_path / "field.csv")
    field[:PERIOD].select("DATE", **{"density (cm^-3)": 7.0}).write_csv(tmp_path / "ions.csv")
    given = (tmp_path / "field.csv", tmp_path / "ions.csv", "--planet", "mercury", "--labels", orbit_files[1])
    summary = freddie("prepare", *given, "--json").json
    store = Store(workspace / "store.h5")
    assert summary["splits"]["eval"] and not summary["left_out"] and "NaN values" not in summary["faults"]
    np.testing.assert_array_equal(store.labels, mission()[1][: 2 * PERIOD])
    density = store.values[:, store.contents.channels.index("density")]
    assert (
        np.isnan(store.values[:, :3]).all() and (density[:PERIOD] == 7).all() and np.isnan(density[PERIOD + 99 :]).all()
    )


def test_a_list_of_passages_gives_the_sides_but_not_where_it_lacks_some(freddie, orbit_files, tmp_path, workspace):
    side = simulate(CONSECUTIVE[0], MERCURY).where.side
    starts, _, order = runs(side)
    rows = [
        f"{iso(START + start)},{'SK' if min(a, b) == 0 else 'MP'},{'in' if b > a else 'out'}"
        for start, a, b in zip(starts[1:], order, order[1:], strict=False)
    ]
    stray = f"{iso(START + PERIOD + 9_000)},SK,in"  # all that it has of the second orbit
    passages = write(tmp_path / "passages.csv", "\n".join(["time,boundary,direction", *rows, stray]))
    assert freddie("prepare", orbit_files[0], "--labels", orbit_files[1], "--labels", passages).status == 0
    sides = Store(workspace / "store.h5").sides
    np.testing.assert_array_equal(sides[:PERIOD], side // 2)
    assert (sides[PERIOD + 9_000 :] == UNKNOWN).all()


def test_a_store_serves_as_a_recording_and_a_catalogue(store):
    first, second = store.orbits[:2]
    stretch = store.recording().read(first.stop - 5, first.stop + 5)
    np.testing.assert_array_equal(stretch.values[:5], store.stretch(first).values[-5:])
    assert np.isnan(stretch.values[5:]).all() and store.recording().spans()[1] == (second.start, second.stop)
    assert store.catalogue().counts() == {"SK": 28, "MP": 28, "gap": 0}


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it stands in for Windows by Linux's list of maps")
def test_a_store_is_replaced_where_a_mapped_file_cannot_be(store, orbit_files, tmp_path, monkeypatch):
    def replace(part, target):
        if str(target) in Path("/proc/self/maps").read_text():
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")
        return os.replace(part, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", replace)
    again = partial(freddie_core.prepare, orbit_files[0], labels=orbit_files[1], out=tmp_path / "store.h5")
    kept = [again(), freddie_core.inspect(tmp_path / "store.h5")]
    kept.append(freddie_core.plot(data=kept[0], orbit=1))
    assert again(seed=1).fingerprint != kept[0].fingerprint
    opened = Store(tmp_path / "store.h5")
    with pytest.raises(InputError, match=r"store\.h5: cannot be written.*used by another"):
        again()
    assert Store(opened.path).fingerprint == opened.fingerprint


def test_shares_are_70_20_10_seeded_or_in_time_order():
    assert share_out(10, None) == ["train"] * 7 + ["eval"] * 2 + ["test"]
    assert share_out(100, 3) == share_out(100, 3) != share_out(100, 4)
    assert sorted(share_out(100, 3)) == sorted(share_out(100, None))


def test_memory_does_not_grow_with_the_orbits(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_KEPT_IN_MEMORY", 1)

    def peak(orbits):
        tracemalloc.start()
        with read_recording(None, ReadOptions(dataset="simulated"), scratch=tmp_path, orbits=orbits) as reading:
            prepare(reading, [], tmp_path / "store.h5")
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(16)[0] < 1.25 * peak(4)[0]


def test_an_open_store_survives_being_rebuilt(freddie, store, tmp_path):
    path = shutil.copy(store.path, tmp_path / "store.h5")
    opened = Store(path)
    assert freddie("prepare", "--dataset", "simulated", "--orbits", 3, "--seed", 5, "--out", path).status == 0
    assert len(Store(path).orbits) == 3
    np.testing.assert_array_equal(opened.stretch(opened.orbits[-1]).values, store.stretch(store.orbits[-1]).values)


def _newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99


def _flipped(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (_newer, "format 99 is newer"),
        (_flipped, "checksum"),
        (lambda path: path.write_bytes(path.read_bytes()[:100_000]), "damaged"),
        (lambda path: path.write_text("text"), "not a freddie store"),
        (lambda path: h5py.File(path, "w").close(), "not a freddie store"),
        (lambda path: path.unlink(), "no such store"),
    ],
)
def test_a_damaged_or_newer_store_is_refused(store, tmp_path, damage, cause):
    damage(path := shutil.copy(store.path, tmp_path / "store.h5"))
    with pytest.raises(InputError, match=f"store.h5.*{cause}"):
        opened = Store(path)
        [opened.stretch(orbit) for orbit in opened.orbits]
