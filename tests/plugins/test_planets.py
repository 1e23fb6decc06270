import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import freddie_core as freddie
from freddie_core import InputError, registry, testing
from freddie_core.contracts import Region, Windows
from freddie_core.experiments.mlflow_store import guarded_mlflow
from freddie_core.labelling import labels_of_ticks
from freddie_core.model.feeding import Feeder
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import training_settings
from freddie_core.store import Store
from freddie_mercury.geometry import MERCURY
from helpers import ROOT, START, at, orbit_table, part, write


def axes_of(name, frame, time):
    planet = registry.planets[name]
    (known,) = [one for one in planet.frames if frame in one.names]
    return known.axes(planet, np.array([at(time)]))[0]


def load_example(name):
    testing.load_plugin(ROOT / f"plugins/example/ideas/{name}.py")


@pytest.fixture(scope="module")
def earth_orbits(tmp_path_factory):
    return freddie.simulate(tmp_path_factory.mktemp("earth"), orbits=2, planet="earth")


@pytest.mark.parametrize("name", ["mercury", "venus", "earth", "mars", "jupiter", "saturn", "ganymede"])
def test_planet_contract(name):
    testing.check_planet(name)


@pytest.mark.parametrize(
    ("frame", "time", "in_gse"),
    [
        ("GSM", "1996-06-21T17:00", [1, 2.0227, 2.9847]),
        ("GSM", "2020-01-09T03:00", [1, 2.6269, 2.4696]),
        ("SM", "2009-07-04T18:00", [2.4507, 1.9243, 2.0715]),
    ],
)
def test_earths_magnetic_frames_agree_with_sunpy(frame, time, in_gse):
    """The values are those of SunPy 7.0.5."""
    np.testing.assert_allclose(axes_of("earth", frame, time) @ [1, 2, 3], in_gse, atol=2e-3)


def test_saturns_pole_is_upright_in_ksm_at_equinox_and_leans_to_the_sun_at_solstice():
    lean = np.radians(26.73)
    np.testing.assert_allclose(axes_of("saturn", "KSMAG", "2009-08-11")[:, 2], [0, 0, 1], atol=3e-3)
    np.testing.assert_allclose(axes_of("saturn", "KSO", "2009-08-11")[2, 2], np.cos(lean), atol=3e-3)
    np.testing.assert_allclose(
        axes_of("saturn", "KSMAG", "2017-05-24")[:, 2], [np.sin(lean), 0, np.cos(lean)], atol=3e-3
    )


def test_system_iii_turns_east_once_in_a_jovian_day_about_a_nearly_upright_axis():
    first, quarter, whole = (
        axes_of("jupiter", "SYS3", f"2016-07-04T{time}") for time in ("00:00", "02:28:53", "09:55:33")
    )
    np.testing.assert_allclose([quarter[:, 0], whole[:, 0]], [first[:, 1], first[:, 0]], atol=2e-3)
    assert np.degrees(np.arccos(first[2, 2])) == pytest.approx(3.12, abs=0.02)


def test_a_moon_has_no_shock_and_its_nose_faces_its_own_flow():
    ganymede, time = registry.planets["ganymede"], np.array([START])
    assert ganymede.boundaries == (Region.MP,) and ganymede.name_of(Region.MSh) == "Jovian magnetosphere"
    assert ganymede.standoff(Region.MP, time, np.array([[-2 * ganymede.radius, 0, 0]])) == pytest.approx(2)
    with pytest.raises(InputError, match="Ganymede has no bow shock"):
        ganymede.outline(Region.SK)


@pytest.mark.parametrize(
    ("cadence", "seconds", "tick"),
    [(1 / 128, 69, 0.125), (3, 3_600, 6), (3, 86_400, 12), (60, 1_800, 12), (3_600, 1e7, 96)],
)
def test_the_tick_follows_very_short_and_very_sparse_data(cadence, seconds, tick):
    assert registry.planets["earth"].paced(cadence, seconds).tick == tick


def test_feature_contract():
    for name in registry.features.names():
        testing.check_feature(name)


def test_the_core_and_the_command_line_name_no_planet_or_frame():
    sources = [*(ROOT / "freddie_core").rglob("*.py"), *(ROOT / "cli").rglob("*.py")]
    names = r"(?i)[\"'](mercury|venus|earth|mars|jupiter|saturn|ganymede|mso|gse)[\"']"
    assert [path.name for path in sources if re.search(names, path.read_text())] == []


def test_a_scaled_copy_of_a_planet_gives_the_same_features():
    size, gain, series = 3.0, 0.25, part(9_000, 9_512, columns=9)
    dipole = replace(MERCURY.dipole, moment=MERCURY.dipole.moment * gain, offset=MERCURY.dipole.offset * size)
    copy = replace(MERCURY, radius=MERCURY.radius * size, field_scale=MERCURY.field_scale * gain, dipole=dipole)
    values, scale = torch.tensor(series.values.T[None]), torch.tensor([size] * 3 + [gain] * 6)[:, None]
    for feature in registry.features:
        own, scaled = (
            feature.compute(Windows(np.array([START]), v, 8, planet=p))
            for v, p in ((values, MERCURY), (values * scale, copy))
        )
        torch.testing.assert_close(scaled, own, rtol=1e-3, atol=1e-3, equal_nan=True)


def test_a_longer_tick_reaches_the_catalogue_as_seconds_and_the_planets_own_frame(earth_orbits):
    prediction = freddie.predict(
        earth_orbits,
    )
    crossings, listed = prediction.crossings, pl.read_csv(earth_orbits.regions, try_parse_dates=True)
    assert set(crossings["planet"]) == {"earth"} and "x_gse_km" in crossings.columns
    true = listed.filter(pl.col("region").is_in(["SK", "MP"]))
    assert crossings["boundary"].to_list() == true["region"].to_list()
    assert (crossings["start"] - true["start"]).dt.total_seconds().abs().median() < 12 * 60


def test_a_store_of_another_planet_has_its_orbits_and_labels(earth_orbits, tmp_path):
    freddie.prepare(earth_orbits, planet="earth", labels=earth_orbits.regions, out=tmp_path / "earth.h5")
    store = Store(tmp_path / "earth.h5")
    assert (store.contents.planet, store.contents.tick) == ("earth", 12)
    assert [round(orbit.ticks * 12 / 3_600) for orbit in store.orbits] == [226, 151]
    assert all(all(orbit.class_ticks) and not orbit.faults for orbit in store.orbits)


def test_data_and_lists_of_another_planet_are_refused(earth_orbits):
    with pytest.raises(InputError, match=r"Earth|GSE"):
        freddie.predict(earth_orbits, planet="mercury")
    with pytest.raises(InputError, match="is of Mercury, not of Earth"):
        freddie.predict(earth_orbits, dataset="messenger", planet="earth")
    catalogue = freddie.predict(orbit_table(part(8_000, 16_000))).crossings
    for labels in (catalogue, catalogue.drop("planet")):
        with pytest.raises(InputError, match="list is of Mercury, not of Earth"):
            freddie.prepare(earth_orbits, planet="earth", labels=labels)


def test_a_crossing_shorter_than_a_tick_keeps_one():
    seconds = np.repeat([Region.IMF, Region.SK, Region.MSh], [13, 2, 21])
    assert labels_of_ticks(seconds, 12).tolist() == [Region.IMF, Region.SK, Region.MSh]


def test_the_tutorials_planet_without_a_dipole_passes_its_check(own_registry):
    load_example("venus")
    assert registry.planets["venus"].magnetopause.name == "magnetopause"  # it has replaced the built-in one
    testing.check_planet("venus")


def test_a_density_goes_from_a_table_through_store_and_augmentation_to_a_model(own_registry, orbit_files, tmp_path):
    load_example("plasma")
    testing.check_feature("density")
    plain = orbit_table(part(0, 57_600))
    table = plain.with_columns(N_p=7.0)
    stored = freddie.prepare(table, dataset="plasma", labels=orbit_files[1], out=tmp_path / "plasma.h5")
    config = write(tmp_path / "density.toml", 'features = ["field-shape", "density"]\nbatch_size = 2')
    trained = freddie.train(data=stored, config=config, steps=1)

    store, model = Store(tmp_path / "plasma.h5"), load_model(trained.model)
    windows, _ = Feeder(model, store, store.orbits, training_settings({})).batch(
        8, np.random.default_rng(0), augment=True
    )
    density = windows.channel("density")[windows.position[:, :1].isfinite()]
    torch.testing.assert_close(density, torch.full_like(density, 7))
    assert model.inputs.mean[-1].item() == pytest.approx(np.log(7))
    assert freddie.predict(table, model=trained, dataset="plasma").seconds == 57_600
    with guarded_mlflow() as mlflow:
        logged = mlflow.pyfunc.load_model(trained.mlflow_model).predict(plain.with_columns(density=7.0).to_pandas())
    assert len(logged) == freddie.predict(table, model=trained, dataset="plasma").crossing_count
    with pytest.raises(InputError, match="has no channel 'density'"):
        freddie.predict(plain, model=trained)
