import numpy as np
import pandas as pd
import polars as pl
import pytest
from astropy.io import votable
from matplotlib.figure import Figure

import freddie_core as fc
from freddie_core import Detector, InputError
from freddie_core.catalogue import labels_of
from freddie_core.clock import iso
from freddie_core.io.catalogues import read_catalogue
from freddie_core.model import detection
from freddie_core.model.model_file import load_model, model_path, save_model
from freddie_core.model.prediction import Prediction
from freddie_core.model.settings import training_settings
from freddie_core.model.training import new_model
from freddie_core.recording import Stretch
from freddie_core.regions import UNKNOWN, true_runs
from freddie_core.run import Run
from freddie_core.scores import pair
from freddie_mercury.geometry import MERCURY
from helpers import SHORT_PERIOD as PERIOD
from helpers import START, mission, orbit_table, part, recording_of, without


def catalogue_of(model, *parts):
    with recording_of(*parts) as recording:
        return model.detect(recording)


@pytest.fixture
def one_orbit(tmp_path):
    orbit_table(part(0, PERIOD)).write_csv(tmp_path / "orbit.csv")
    return tmp_path / "orbit.csv"


def test_files_in_catalogue_out(freddie, orbit_files, tmp_path, shipped):
    folder, truth = orbit_files
    names = {flag: tmp_path / f"{flag}.csv" for flag in ("out", "regions", "passages", "probabilities")}
    report = freddie("predict", folder, *(f"--{flag}={path}" for flag, path in names.items()), "--json").json
    assert (report["SK"], report["MP"], report["gaps"]) == (8, 8, 0)
    assert len(pair(read_catalogue(truth).crossings, read_catalogue(names["out"]).crossings).pairs) == 16

    rows = pl.read_csv(names["out"], try_parse_dates=True)
    assert rows.columns[:5] == ["start", "stop", "boundary", "direction", "confidence"]
    assert rows["direction"].to_list() == ["in", "in", "out", "out"] * 4
    assert rows["confidence"].is_between(0, 1).all() and (rows["model_version"] == shipped.version).all()
    for edge in ("start", "stop"):
        assert rows[edge].is_between(rows[f"{edge}_low"], rows[f"{edge}_high"]).all()
    middles = (rows["start"].dt.epoch("s") + rows["stop"].dt.epoch("s")) // 2 - START
    np.testing.assert_allclose(rows[:, 5:8].to_numpy(), mission()[0].values[middles.to_numpy(), :3], atol=0.1)

    assert rows["existence"].min() > 0.5
    spans = [[(c.start, c.stop) for c in read_catalogue(names[name]).crossings] for name in ("regions", "out")]
    assert spans[0] == spans[1]
    passages = pl.read_csv(names["passages"], try_parse_dates=True)
    assert passages.drop("flags").null_count().sum_horizontal()[0] == 0 and passages["crossing_start"].n_unique() == 16
    passages = passages.join(rows["start", "stop"], left_on="crossing_start", right_on="start")
    assert passages["time"].is_between(passages["crossing_start"], passages["stop"], "left").all()
    assert passages["time"].is_between(passages["time_low"], passages["time_high"]).all()
    seconds = pl.read_csv(names["probabilities"])
    assert len(seconds) == 4 * PERIOD
    np.testing.assert_allclose(seconds[:, 1:6].sum_horizontal(), 1, atol=1e-4)


@pytest.mark.parametrize("boundary", [1, 3])
def test_a_point_on_a_mean_boundary_implies_its_stand_off(boundary):
    time = np.full(50, START)
    x, across = MERCURY.outline(boundary)[:250:5].T
    angle = MERCURY.aberration(time)
    position = np.column_stack([x * np.cos(angle), -x * np.sin(angle), across]) * MERCURY.radius + [0, 0, 479]
    np.testing.assert_allclose(MERCURY.standoff(boundary, time, position), {1: 1.902, 3: 1.45}[boundary], atol=1e-3)
    assert 5.5 < np.degrees(angle[0]) < 8.4


def test_the_votable_reads_back_with_astropy(freddie, one_orbit, tmp_path):
    freddie("predict", one_orbit, "--out", tmp_path / "a.csv")
    freddie("predict", one_orbit, "--out", tmp_path / "a <b>; c.xml", "--probabilities", tmp_path / "p.parquet")
    parsed = votable.parse(tmp_path / "a <b>; c.xml", verify="ignore")
    table, rows = parsed.get_first_table(), pl.read_csv(tmp_path / "a.csv")
    assert parsed.description.startswith("Name:a <b>_ c;\n")
    assert [(f.ID, f.name, f.ucd, f.xtype, f.datatype, f.arraysize) for f in table.fields[:2]] == [
        ("TimeIntervalStart", "Start Time", "time.start", "dateTime", "char", "*"),
        ("TimeIntervalStop", "Stop Time", "time.end", "dateTime", "char", "*"),
    ]
    assert list(table.array["TimeIntervalStop"]) == [f"{stop}.000" for stop in rows["stop"]]
    assert list(table.array["confidence"]) == rows["confidence"].to_list()
    assert read_catalogue(tmp_path / "a <b>; c.xml").edges == read_catalogue(tmp_path / "a.csv").edges
    assert len(pl.read_parquet(tmp_path / "p.parquet")) == PERIOD


def test_a_models_name_stays_text_in_a_spreadsheet(freddie, one_orbit, tmp_path):
    model = load_model()
    model.amend(name="=1+1")
    save_model(model, tmp_path / "m.safetensors")
    freddie("predict", one_orbit, "--model", tmp_path / "m.safetensors", "--out", tmp_path / "a.csv")
    assert set(pl.read_csv(tmp_path / "a.csv")["model"]) == {"'=1+1"}


def test_the_answer_depends_on_no_start_file_boundary_or_block(shipped, monkeypatch):
    whole = catalogue_of(shipped, part(0, 4 * PERIOD))
    monkeypatch.setattr(detection, "_BLOCK", true_runs(mission()[1] == 1)[2][0] - 7_777 + 30)  # within a crossing
    pieces = catalogue_of(shipped, part(70_001, 4 * PERIOD), part(7_777, 70_100))
    assert pieces.edges[-24:] == whole.edges[-24:]
    assert pieces.stays[-24:] == whole.stays[-24:]


def test_folding_the_batch_norms_changes_no_probability_by_more_than_the_tolerance(shipped):
    quick, stretch = shipped.folded(), Stretch(START, part(0, PERIOD).values)
    assert quick.parameter_count() < shipped.parameter_count()
    np.testing.assert_allclose(*(model.annotate(stretch).probabilities for model in (quick, shipped)), atol=1e-4)


def test_gaps_spikes_and_a_few_missing_seconds(freddie, tmp_path):
    labels = mission()[1][:PERIOD]
    (_, _), (start, stop) = true_runs(labels == 3)
    series = part(0, PERIOD)
    series.values[3_000:3_040, 3:] += 3_000
    hole = np.arange(start - 300, stop + 100)
    orbit_table(without(series, np.r_[2_000:2_009, hole])).write_csv(tmp_path / "messy.csv")
    result = freddie("predict", tmp_path / "messy.csv", "--regions", tmp_path / "regions.csv", "--json")
    assert (result.json["SK"], result.json["MP"]) == (2, 2) and result.json["flagged"] == 1
    assert result.json["spikes"] == [[iso(START + 2_998), iso(START + 3_042)]] and "calibration spike" in result.err
    assert result.json["unused_seconds"] == 44
    regions = labels_of(read_catalogue(tmp_path / "regions.csv").stays, START, START + PERIOD)
    assert true_runs(regions == UNKNOWN) == [(2_998, 3_042), (hole[0], hole[-1] + 1)]


def test_solar_wind_alone_gives_an_empty_catalogue_and_a_scrap_a_message(freddie, tmp_path, workspace):
    orbit_table(part(18_000, 21_000)).write_csv(tmp_path / "wind.csv")
    assert freddie("predict", tmp_path / "wind.csv", "--json").json["crossings"] == 0
    assert (workspace / "crossings.csv").read_text().startswith("start,stop,boundary")
    orbit_table(part(0, 3)).write_csv(tmp_path / "scrap.csv")
    assert "no stretch of 16" in freddie("predict", tmp_path / "scrap.csv", "--planet", "mercury").refusal


@pytest.mark.parametrize("factors", [[1, 1, 1, -1, -1, -1], [1, 1, -1, 1, 1, -1], [1, 1, 1, 0.1, 0.1, 0.1]])
def test_what_cannot_be_mso_gets_a_message_and_no_catalogue(freddie, tmp_path, workspace, factors):
    series = part(0, PERIOD)
    series.values[:] *= factors
    orbit_table(series).write_csv(tmp_path / "odd.csv")
    assert "cannot be MSO km and nT" in freddie("predict", tmp_path / "odd.csv").refusal
    assert not list(workspace.iterdir())


def test_a_model_that_needs_standard_deviations_says_so(freddie, store, one_orbit, tmp_path):
    save_model(new_model(store, store.orbits[:1], training_settings({"arch": "mlp"})), tmp_path / "m.safetensors")
    assert "no DB columns" in freddie("predict", one_orbit, "--model", tmp_path / "m.safetensors").refusal


def test_an_output_never_replaces_an_input(freddie, one_orbit):
    before = one_orbit.read_bytes()
    assert "choose another name" in freddie("predict", one_orbit, "--out", one_orbit).refusal
    assert one_orbit.read_bytes() == before


def test_a_thesis_model_averages_the_past_steps_of_every_window(store):
    model = new_model(store, store.orbits[:1], training_settings({"arch": "mlp"})).eval()
    values = part(0, 200, columns=9).values
    windows = np.stack([values[first : first + 120] for first in range(81)])
    each = model(model.windows(np.zeros(81), windows, ()))[0].softmax(1).detach().numpy()
    expected = np.mean([each[first, :, 130 - first] for first in range(11, 81)], axis=0)
    np.testing.assert_allclose(model.annotate(Stretch(START, values), hop=1).probabilities[130], expected, atol=1e-6)


def test_dataframes_come_back_as_their_own_kind(one_orbit):
    detect = Detector()
    from_polars = detect.crossings(pl.read_csv(one_orbit))
    indexed = pd.read_csv(one_orbit, index_col="DATE", parse_dates=True).tz_localize("UTC").tz_convert("Asia/Tokyo")
    assert len(from_polars) == 4
    pd.testing.assert_frame_equal(detect.crossings(indexed), from_polars.to_pandas())
    assert list(detect.probabilities(indexed).columns) == ["time", "IMF", "SK", "MSh", "MP", "MSp", "region"]
    assert len(detect.regions(indexed)) == 9
    assert len(detect.crossings(indexed.assign(orbit=1).set_index("orbit", append=True))) == 4
    with pytest.raises(InputError, match="not Series"):
        detect.crossings(indexed.X_MSO)
    with pytest.raises(InputError, match="BZ_MSO is missing"):
        detect.crossings(indexed.drop(columns="BZ_MSO"))


def test_a_prediction_has_its_tables_and_its_plot_with_no_file(one_orbit, workspace):
    frame = pd.read_csv(one_orbit)
    found = fc.predict(frame)
    frame.drop(frame.index, inplace=True)
    assert all(isinstance(table, pd.DataFrame) for table in (found.crossings, found.passages, found.regions))
    assert len(found.probabilities) == PERIOD and len(found.passages) == found.to_dict()["passages"] >= 4
    axes = Figure().subplots()
    found.plot(ax=axes)
    assert axes.lines and not workspace.exists()


def test_a_run_keeps_its_own_catalogue_whatever_replaces_the_file(one_orbit, tmp_path):
    first = fc.predict(one_orbit, out=tmp_path / "out.csv")
    fc.predict(orbit_table(part(PERIOD, 2 * PERIOD)), out=tmp_path / "out.csv")
    saved = Prediction.of_run(Run.open(first.folder))
    for table in ("crossings", "passages", "regions", "probabilities"):
        assert getattr(saved, table).equals(getattr(first, table))
    assert saved.to_dict() == first.to_dict()


def test_spans_of_a_recording_get_the_crossings_that_start_in_them(shipped):
    with recording_of(part(0, 2 * PERIOD)) as recording:
        some = shipped.detect(recording).crossings[1::3]
        found = shipped.detect(recording, within=[(c.start - 5, c.start + 5) for c in some]).crossings
    assert [(c.start, c.stop, len(c.passages)) for c in found] == [(c.start, c.stop, len(c.passages)) for c in some]


def test_the_shipped_model_is_small_calibrated_and_needs_no_spread(shipped):
    assert model_path(None).stat().st_size < 3_000_000
    assert shipped.card.calibration.crossings > 100 and not shipped.card.simulated
    assert not any(feature.needs_spread for feature in shipped.inputs.features)
