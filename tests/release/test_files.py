"""Stores, models and reviews that the releases wrote open, and hold what they held."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import freddie_core
from freddie_core.contracts import Region
from release.archive import LATEST


@pytest.mark.parametrize("name", ["nine", "six"])
def test_a_store_holds_what_it_held(freddie, release, name):
    now, was = freddie("inspect", f"{name}.h5", "--json").json, release.expected["stores"][name]
    assert (now["splits"], now["fingerprint"]) == (was["splits"], was["fingerprint"])
    assert now["class_shares"] == pytest.approx(was["class_shares"])
    assert [(o["start"], o["split"]) for o in now["orbits"]] == [(o["start"], o["split"]) for o in was["orbits"]]


@pytest.mark.parametrize("model", ["window", "unet"])
def test_a_model_gives_the_same_probabilities(release, model):
    now = freddie_core.Detector(f"{model}.safetensors", device="cpu").probabilities(pl.read_csv("short.csv"))
    was, regions = pl.read_csv(f"released/{model}.csv", try_parse_dates=True), [region.name for region in Region]
    assert now["time"].dt.epoch("s").to_list() == was["time"].dt.epoch("s").to_list()
    np.testing.assert_allclose(now[regions], was[regions], rtol=0, atol=1e-3)


def test_a_model_learns_on_from_a_store(freddie, release):
    tuned = freddie("train", "--data", "six.h5", "--from", "unet.safetensors", "--steps", 1, "--json").json
    assert freddie("inspect", tuned["model"], "--json").json["options"]["width"] == 3


@pytest.mark.parametrize("release", [LATEST], indirect=True)
def test_a_review_keeps_every_decision(release):
    was = pl.read_csv("released/reviewed.csv", try_parse_dates=True)
    for _ in "migrating", "migrated":
        with freddie_core.review("orbit.csv", no_browser=True) as served:
            now = served.crossings.filter(pl.col("status").is_in(was["status"].to_list()))
        for column in "start", "stop":
            assert now[column].dt.epoch("s").to_list() == was[column].dt.epoch("s").to_list()
        assert now["status"].to_list() == was["status"].to_list()
        assert [note for note in now["note"] if note] == ["wider; see Bz"]
    assert len(list(Path("work/reviews").glob("*/decisions.sqlite"))) == 1
