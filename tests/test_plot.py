"""`plot`: what it picks, and what it draws."""

from datetime import datetime, timedelta, timezone

import matplotlib.image
import numpy as np
import polars as pl
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure

import freddie_core as fc
from freddie_core.clock import iso
from helpers import MERCURY, START


@pytest.fixture(scope="module")
def orbit(orbit_files):
    return min(orbit_files[0].iterdir())


@pytest.fixture(scope="module")
def prediction(orbit):
    return fc.predict(orbit)


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def labels_of(figure):
    return [axes.get_ylabel().replace("\n", " ") for axes in figure.axes]


def test_it_draws_an_orbit_a_range_and_a_store(freddie, orbit_files, store, tmp_path):
    folder, regions = orbit_files
    choices = [
        [folder, "--orbit", 2, "--labels", regions],
        [folder, "--start", iso(START + 20_000), "--stop", iso(START + 45_000)],
        ["--data", store.path],
    ]
    starts = [iso(START + 8 * 3_600), iso(START + 20_000), iso(store.orbits[0].start)]
    for number, (choice, start) in enumerate(zip(choices, starts, strict=True)):
        assert freddie("plot", *choice, "--out", tmp_path / f"{number}.png", "--json").json["start"] == start
        assert matplotlib.image.imread(tmp_path / f"{number}.png").std() > 0.1
    assert b"Title\0Mercury" in (tmp_path / "0.png").read_bytes()


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        (["--orbit", 9], "holds 1"),
        (["--start", "2011-01-01"], "the data runs from"),
        (["--start", "2013-04-18", "--stop", "2013-05-18"], "--overview shows more"),
        (["--crossing", 2, "--orbit", 1], "give either"),
        (["--crossing", 17], "there are 16"),
        (["--crossing", "2014-01-01T00:00"], "no crossing lies within"),
        (["--overview", "--crossing", 1], "all orbits or a time range"),
        (["--panels", "lmn"], "4 are in view"),
        (["--panels", "plasma"], "none was measured"),
        (["--panels", "pressure"], "choose from field"),
    ],
)
def test_what_cannot_be_drawn_is_refused(freddie, orbit, orbit_files, flags, refusal):
    assert refusal in freddie("plot", orbit, "--catalogue", orbit_files[1], *flags).refusal


def test_times_may_be_objects(prediction):
    start = datetime.fromtimestamp(START + 9_000, timezone(timedelta(hours=5, minutes=30)))
    figure = prediction.plot(start=start, stop=np.datetime64(START + 12_000, "s"), panels="magnitude")
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert (figure.start, figure.stop) == (iso(START + 9_000), iso(START + 12_000))


def test_a_crossing_is_picked_by_its_row_or_by_a_time_near_it(prediction, orbit):
    start, stop = prediction.crossings.select("start", "stop").row(2)
    by_number = fc.plot(orbit, crossing=3, around=2, panels="magnitude")
    assert np.datetime64(by_number.start) == np.datetime64(start) - np.timedelta64(2, "m")
    by_time = fc.plot(orbit, crossing=stop, around=2, catalogue=prediction, scale="log", panels="magnitude")
    assert (by_time.start, by_time.stop) == (by_number.start, by_number.stop)
    assert [figure.axes[0].get_yscale() for figure in (by_number, by_time)] == ["linear", "log"]
    whiskers = [line.get_xdata() for line in by_time.axes[0].lines if line.get_marker() == "o"]
    assert [days[1] for days in whiskers] == pytest.approx(date2num([start, stop]), abs=1e-6)


@pytest.mark.parametrize(("size", "inches"), [("one-column", 3.4), ("two-column", 7)])
def test_a_journal_figure(size, inches, prediction, orbit, orbit_files, tmp_path):
    panels = "field,lmn,magnitude,regions,map"
    figure = fc.plot(orbit, crossing=1, catalogue=prediction, labels=orbit_files[1], size=size, panels=panels)
    figure.savefig(tmp_path / "a.pdf")
    written = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in written and b"/Type3" not in written and figure.get_figwidth() == inches

    figure.draw_without_rendering()
    field, lmn, _, strips, _ = figure.axes
    letters = [text.get_text() for axes in figure.axes for text in axes.texts if text.get_text()[:1] == "("]
    assert letters == [f"({letter})" for letter in "abcde"]
    assert [label.get_text() for label in strips.get_yticklabels()] == ["catalogue", "regions"]
    assert legend_of(figure)[:3] == ["solar wind", "bow shock", "magnetosheath"]
    assert not any(figure.legends[0].get_window_extent().overlaps(axes.get_tightbbox()) for axes in figure.axes)
    box = figure.get_tightbbox()
    assert figure.bbox.padded(1).contains(*box.max * figure.dpi) and box.x0 > -0.01

    components = np.column_stack([line.get_ydata() for line in field.lines[1:4]])
    normal = fc.describe(prediction, orbit).table.select("^model_n._mso$").row(0)
    assert lmn.lines[3].get_ydata() == pytest.approx(components @ normal, abs=0.05)
    clock, *position = strips.get_xticklabels()[0].get_text().replace("\N{MINUS SIGN}", "-").split("\n")
    row = pl.read_csv(orbit).filter(pl.col("DATE").str.ends_with(f"{clock}:00")).select("^._MSO$").row(0)
    assert list(map(float, position)) == pytest.approx(np.array(row) / MERCURY.radius, abs=0.006)


def test_a_prediction_draws_its_field_and_passages_on_a_callers_axes(orbit):
    inbound = pl.read_csv(orbit, n_rows=8_000)  # of many passages, only the strip has marks
    prediction, one = fc.predict(inbound), Figure().subplots()
    assert prediction.plot(ax=one) is one
    field = inbound.select("^B._MSO$").to_numpy()
    assert one.lines[0].get_ydata() == pytest.approx(np.linalg.norm(field, axis=1), abs=0.01)
    drawn = [segment[0, 0] for segment in one.collections[0].get_segments()]
    assert drawn == pytest.approx(date2num(prediction.passages["time"].to_numpy()), abs=1e-6)

    two = Figure().subplots(2)
    prediction.plot(ax=two, panels="field,probability")
    assert [axes.get_ylabel() for axes in two] == ["$B_{MSO}$ (nT)", "probability"]
    with pytest.raises(fc.InputError, match="2 axes for the panels field"):
        prediction.plot(ax=two, panels="field")


def test_an_overview_has_a_column_for_each_orbit_about_its_closest_approach(orbit_files):
    folder, regions = orbit_files
    (columns,) = fc.plot(folder, catalogue=regions, overview=True).axes[0].collections
    corners = [path.vertices for path in columns.get_paths()]
    assert {round(box[:4, 0].mean()) for box in corners} == {1, 2, 3, 4}
    at_closest = [
        tuple(colour)
        for box, colour in zip(corners, columns.get_facecolors(), strict=True)
        if box[0, 1] < 0 < box[2, 1]
    ]
    assert at_closest == [matplotlib.colors.to_rgba("#009E73")] * 4  # the magnetosphere's
    assert fc.plot(folder, catalogue=regions, overview=True, start=iso(START + 60_000)).start == iso(START + 57_600)


def test_plasma_is_drawn_if_there_is_any_and_the_map_only_with_a_position(orbit, orbit_files):
    table = pl.read_csv(orbit).select("DATE", "^B._MSO$").with_columns(density=pl.lit(40.0), speed=pl.lit(380.0))
    table = table.rename({"density": "ion density (cm^-3)", "speed": "ion speed (km/s)"})
    figure = fc.plot(table, planet="mercury", catalogue=orbit_files[1], size="two-column")
    assert labels_of(figure) == ["$B_{MSO}$ (nT)", "|B| (nT)", "ion density (cm$^{-3}$)", "ion speed (km/s)", ""]
    assert [np.nanmean(axes.lines[0].get_ydata()) for axes in figure.axes[2:4]] == [40, 380]
    assert "position" not in figure.axes[-1].get_xlabel()
    with pytest.raises(fc.InputError, match="the map needs a position"):
        fc.plot(table, planet="mercury", catalogue=orbit_files[1], panels="map")


@pytest.mark.parametrize(
    ("planet", "frame", "named", "absent"),
    [("mars", "MSO", "mean pile-up boundary", "magnetopause"), ("ganymede", "GPhiO", "mean magnetopause", "shock")],
)
def test_each_body_has_its_own_boundaries_and_frame(planet, frame, named, absent, tmp_path):
    fc.simulate(tmp_path, orbits=1, planet=planet)
    figure = fc.plot(tmp_path / "orbits", catalogue=tmp_path / "simulated-regions.csv", size="two-column")
    assert named in legend_of(figure) and absent not in " ".join(legend_of(figure)) and frame in labels_of(figure)[0]
