"""Against real measurements and the published lists. These skip unless FREDDIE_TEST_DATA is set."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

import freddie_core as fc
from freddie_cli.main import run
from freddie_core.io.catalogues import read_catalogue
from freddie_core.store import Store
from helpers import ROOT

PHILPOTT = {"SK": 8_108, "MP": 8_131, "gap": 27}
COUNTS = {
    "philpott_2020.tab": PHILPOTT,
    "philpott_2020.csv": PHILPOTT,
    "philpott_2020.xlsx": PHILPOTT,
    "messenger-0011_-4104_labelled.csv": {**PHILPOTT, "gap": 26},  # a row has room for one gap
    "messenger-0001_-4094_labelled.csv": {"SK": 8_107, "MP": 8_131, "gap": 0},
    "sun_2023": {"SK": 4_064 + 4_063, "MP": 4_075 + 4_075, "gap": 0},
    "hollman_2025_crossing_list.csv": {
        "SK in passages": 8_755,
        "SK out passages": 8_750,
        "MP in passages": 5_262,
        "MP out passages": 5_242,
        "unphysical": 13,
    },
}
THESIS_CRNN = {
    "macro_f1": 0.8113,
    "accuracy": 0.9221,
    "SK_precision": 0.3966,
    "SK_recall": 0.7951,
    "MP_precision": 0.6050,
    "MP_recall": 0.8704,
    "SK_event_precision": 0.2906,
    "SK_event_recall": 0.9894,
    "MP_event_precision": 0.5165,
    "MP_event_recall": 1,
    "SK_edge_error": 138,
    "MP_edge_error": 58,
    "ordered": 0.0638,
}


@pytest.fixture(scope="module")
def real_store(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    subprocess.run([sys.executable, real_data / "unpack.py", folder / "orbits"], check=True, capture_output=True)
    flags = ["--labels", real_data / "lists/philpott_2020.tab", "--split", real_data / "split.csv"]
    assert run(list(map(str, ["prepare", folder / "orbits", *flags, "--out", folder / "store.h5"]))) == 0
    for path in (folder / "orbits").iterdir():
        path.unlink()
    return Store(folder / "store.h5")


@pytest.mark.parametrize("name", COUNTS)
def test_published_lists_give_their_counts(real_data, name):
    assert read_catalogue(real_data / "lists" / name).counts().items() >= COUNTS[name].items()


def test_the_three_philpott_files_are_one_list(real_data):
    first, *others = (read_catalogue(real_data / f"lists/philpott_2020.{ending}") for ending in ("tab", "csv", "xlsx"))
    assert all(other.edges == first.edges for other in others)


def test_prepare_keeps_every_orbit_of_the_split_file(real_store):
    assert [len(real_store.split(name)) for name in ("train", "eval", "test")] == [160, 29, 47]
    seconds = np.sum([orbit.class_ticks for orbit in real_store.split("test")], axis=0)
    assert seconds.tolist() == [955_555, 57_394, 225_394, 35_387, 211_317]
    assert [orbit.source for orbit in real_store.orbits if orbit.faults] == ["messenger-0850.csv", "messenger-3989.csv"]


def test_known_scores_of_the_thesis_crnn_and_of_suns_list(freddie, real_data, real_store):
    def scores(name):
        return freddie("evaluate", "--data", real_store.path, "--regions", real_data / name, "--json").json

    crnn, sun = scores("thesis_crnn_regions.csv"), scores("lists/sun_2023")
    assert {key: crnn[key] for key in THESIS_CRNN} == pytest.approx(THESIS_CRNN, abs=5e-5)
    assert (sun["macro_f1"], sun["accuracy"], sun["SK_edge_error"]) == pytest.approx((0.842, 0.968, 4), abs=1e-3)


def test_the_shipped_model_saw_the_train_orbits_and_no_test_orbit(shipped, real_store):
    assert shipped.unseen(real_store, real_store.split("train")) == []
    assert len(shipped.unseen(real_store, real_store.split("test"))) == 47


def test_the_archive_week_gives_its_28_crossings_despite_the_artefact(freddie, real_data, tmp_path):
    report = freddie("predict", real_data / "one_second.csv.gz", "--out", tmp_path / "week.csv", "--json").json
    assert report["crossings"] == 28 and report["spikes"][0][0].startswith("2011-12-30T19:03")
    paired = freddie("compare", tmp_path / "week.csv", real_data / "lists/philpott_2020.tab", "--json").json
    assert paired["SK_events"] == paired["MP_events"] == {"paired": 14, "missed": 0, "false": 0}


def test_the_archive_week_is_cut_into_its_seven_orbits(freddie, real_data):
    flags = ["--labels", real_data / "lists/philpott_2020.xlsx", "--json"]
    orbits = freddie("prepare", real_data / "one_second.csv.gz", *flags).json["orbits"]
    assert [row["faults"] for row in orbits] == [[], ["missing seconds"], [], [], [], [], ["calibration spike"]]
    assert all(row["labelled"] > 0.99 for row in orbits)


def test_the_default_model_on_the_test_orbits(freddie, real_store):
    scores = freddie("evaluate", "--data", real_store.path, "--json").json
    assert scores["macro_f1"] >= 0.915
    assert min(scores[f"{b}_event_{kind}"] for b in ("SK", "MP") for kind in ("precision", "recall")) >= 0.975


def test_coarse_and_holed_copies_of_one_stretch(real_data):
    def rows(name):
        return fc.predict(real_data.parent / "inputs" / f"{name}.csv").crossings

    def width(found):
        return (found["start_high"] - found["start_low"] + found["stop_high"] - found["stop_low"]).sum()

    clean, means = rows("clean"), rows("means_10s")
    assert clean["boundary", "flags"].rows() == means["boundary", "flags"].rows() == [("SK", None), ("MP", None)]
    assert width(means) > width(clean)
    assert (rows("upsampled_10s")["start"] - means["start"]).abs().max().total_seconds() <= 1
    for name in ("gap_empty", "gap_interpolated"):
        assert rows(name)["boundary", "flags"].rows() == [("SK", "in_gap"), ("MP", None)]
    assert rows("gap_many")["confidence"].max() <= clean["confidence"].min()


def test_prepare_keeps_all_of_clusters_orbits(freddie, real_data):
    labels = ROOT / "benchmarks/earth_model_labelled.csv"
    summary = freddie("prepare", real_data.parent / "earth/cluster_2020.csv.gz", "--labels", labels, "--json").json
    assert (summary["planet"], len(summary["orbits"]), summary["left_out"]) == ("earth", 18, [])


@pytest.fixture(scope="module")
def checks(real_data, real_store):
    """The accuracy benchmark's, whose true times away from Mercury are model-labelled."""
    return runpy.run_path(ROOT / "benchmarks/accuracy.py")["Checks"](real_store.path, real_data.parent, split="test")


def test_the_test_orbits_without_a_position(checks):
    assert next(checks.changed("no-position")).figures["macro_f1"] >= 0.89


def test_themis_by_its_field_alone_and_with_its_plasma(checks):
    alone, with_plasma = (row.figures for row in checks.themis())
    assert min(alone["shares"].values()) >= 0.9 and max(with_plasma["errors"]) <= 180


def test_storms_at_goes(checks):
    figures = next(checks.goes()).figures
    assert figures["near"] >= 8 and figures["late"] == 0


def test_galileo_at_ganymede(checks):
    figures = next(checks.ganymede()).figures
    assert figures["near"] == 5 and figures["more"] <= 1


def test_cluster_in_plain_intervals_at_a_flank_and_in_brief_visits_to_the_sheath(checks):
    plain, events = (row.figures for row in checks.cluster())
    assert min(plain["shares"].values()) > 0.97 and events["within"] >= 1 and events["visits"] >= 4


def test_a_few_of_the_least_certain_crossings_do_not_spoil_the_model(real_store, shipped):
    benchmark = runpy.run_path(ROOT / "benchmarks/adapting.py")
    orbits = benchmark["labelled"](real_store, "train")[::2]
    cases = [case for orbit in orbits for case in orbit.cases(shipped.card.framing) if case.crossings]
    adapted = shipped.adapt(sorted(cases, key=lambda case: benchmark["sureness"](shipped, case))[:6], quick=True)
    others = benchmark["labelled"](real_store, "eval")
    assert benchmark["score"](adapted.model, others) >= benchmark["score"](shipped, others) - 0.005
