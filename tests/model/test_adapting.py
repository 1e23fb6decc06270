from dataclasses import replace

import numpy as np
import pytest
import torch

from freddie_core.catalogue import Catalogue, stays_of
from freddie_core.model.adapting import Correction, Corrections
from freddie_core.model.model_file import load_model, save_model
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, UNKNOWN, true_runs
from freddie_core.scores import confusion, macro_f1
from helpers import SHORT_PERIOD as PERIOD
from helpers import START, mission, part, recording_of

LEARNED, UNSEEN = slice(0, 3 * PERIOD), slice(3 * PERIOD, 4 * PERIOD)


def stretch(rows):
    return Stretch(START + rows.start, part(rows.start, rows.stop).values)


def narrower(regions):
    """Another convention: a crossing is only the innermost quarter minute, and the rest is outside."""
    regions = regions.copy()
    for boundary in BOUNDARIES:
        for start, stop in true_runs(regions == boundary):
            inbound = regions[start - 1] < boundary
            regions[slice(start, stop - 15) if inbound else slice(start + 15, stop)] = boundary - 1
    return regions


def score(model, regions):
    return macro_f1(confusion(regions[UNSEEN], model.annotate(stretch(UNSEEN)).decode().regions))


@pytest.fixture(scope="module")
def adapted(shipped):
    return shipped.adapt([Correction(stretch(LEARNED), narrower(mission()[1])[LEARNED])], quick=True)


def test_twelve_crossings_teach_another_convention_for_other_orbits(shipped, adapted):
    assert adapted.changed and adapted.crossings == 12 and adapted.after > adapted.before
    assert f"from {adapted.before:.3f} to {adapted.after:.3f}" in adapted.verdict
    assert score(adapted.model, narrower(mission()[1])) > score(shipped, narrower(mission()[1])) + 0.02


def test_the_given_model_is_untouched_and_the_new_one_saves_as_it_is(shipped, adapted, tmp_path):
    assert all(map(torch.equal, shipped.parameters(), load_model().parameters()))
    version = adapted.model.version
    save_model(adapted.model, tmp_path / "m.safetensors")
    assert load_model(tmp_path / "m.safetensors").version == version != shipped.version
    assert any(start <= START + PERIOD < stop for start, stop in adapted.model.card.trained_on)


@pytest.mark.parametrize("simulated", [False, True])
def test_a_model_of_the_simulator_knows_which_real_time_it_has_learned_from(simulated):
    regions = narrower(mission()[1])[LEARNED]
    result = load_model("simulator").adapt([Correction(stretch(LEARNED), regions, simulated=simulated)], quick=True)
    card = result.model.card
    assert result.changed and card.only_simulated == simulated
    assert all(start >= START and stop <= START + LEARNED.stop for start, stop in card.trained_on) != simulated


def test_a_model_that_is_right_already_stays_as_it_was(shipped):
    own = shipped.annotate(stretch(LEARNED)).decode().regions
    result = shipped.adapt([Correction(stretch(LEARNED), own)], steps=3)
    assert result.model is shipped and result.before == result.after and "stays as it was" in result.verdict


def test_two_crossings_are_too_few_to_tell(shipped):
    half = slice(0, PERIOD // 2)
    result = shipped.adapt([Correction(stretch(half), narrower(mission()[1])[half])])
    assert result.model is shipped and result.before is None and "too early" in result.verdict


def test_a_catalogue_corrects_the_time_that_it_vouches_for_and_its_passages_give_the_sides():
    regions = mission()[1][:PERIOD]
    with recording_of(part(0, PERIOD)) as recording:
        listed = Catalogue.of_stays(stays_of(regions, START), recording.planet)
        shock = listed.crossings[0]
        times = shock.start + np.array([0, 10, 20])
        passages = [replace(shock, start=t, stop=t + 1, inbound=at != 1) for at, t in enumerate(times.tolist())]
        vouched = stays_of(regions[shock.start - START - 300 : shock.stop - START + 300], shock.start - 300)
        listed = replace(listed, crossings=[replace(shock, passages=tuple(passages))], reviewed=vouched)
        corrections = Corrections(recording)
        (one,) = corrections.of(listed)
        assert corrections.of(listed)[0] is one
    assert one.labelled() == [(shock.start - 300, shock.stop + 300)]
    assert one.sides[times - one.stretch.start].tolist() == [1, 0, 1]
    assert ((one.sides == UNKNOWN) == (one.regions == UNKNOWN)).all()
