"""`describe`, `fit`, `compare` and `load_list`, as commands and functions."""

import itertools
import re
import shlex

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from freddie_core import registry
from freddie_core.clock import iso
from freddie_core.contracts import Region
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.writing import position_columns
from freddie_core.physics.shapes import reshaped
from helpers import MERCURY, ROOT, START, write


@pytest.fixture(scope="module")
def orbit(orbit_files):
    return min(orbit_files[0].iterdir())


@pytest.fixture(scope="module")
def prediction(orbit):
    return fc.predict(orbit)


def catalogue_on(planet, magnetopause=1.1, orbits=40):
    """Crossings in the noon-midnight plane of boundaries that are so much larger than the planet's mean ones."""
    rng, rows = np.random.default_rng(0), []
    legs = [
        leg for leg in [("SK", "in"), ("MP", "in"), ("MP", "out"), ("SK", "out")] if Region[leg[0]] in planet.boundaries
    ]
    for orbit, (place, (name, way)) in itertools.product(range(orbits), enumerate(legs)):
        time = np.array([START + orbit * 400_000 + place * 3_000])
        mean, (turn,) = planet.boundary(Region[name]), planet.aberration(time)
        grown = reshaped(mean, mean.standoff * magnetopause, getattr(mean, "flaring", None) or mean.eccentricity)
        ((x, z),) = grown.outline(rng.uniform(0.1, 2, 1)) * planet.radius
        position = np.array([x * np.cos(turn), -x * np.sin(turn), z]) + planet.centre
        rows.append((iso(time[0] - 30), iso(time[0] + 30), name, way, orbit / orbits, *position, planet.name))
    titles = ["start", "stop", "boundary", "direction", "confidence", *position_columns(planet), "planet"]
    return pl.DataFrame(rows, titles, orient="row")


def test_describe_keeps_a_catalogues_columns_and_can_be_run_again(freddie, prediction, orbit, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    mine = prediction.crossings.with_columns(label=pl.lit("007"))
    described = fc.describe(mine, orbit, out=first)
    assert described.table.select(mine.columns).drop("flags").equals(mine.drop("flags"))
    assert described.table["shock_angle_deg"].is_not_null().to_list() == [True, False, False, True]
    again = freddie("describe", first, orbit, "--out", second, "--json").json
    assert again | {"out": None} == described.to_dict() | {"out": None}
    assert second.read_text() == first.read_text() and 1.2 < again["SK"]["compression"]["median"] < 4
    assert fc.compare(described, prediction).disagreements.is_empty()


def test_describe_takes_any_list_and_leaves_unmeasured_crossings_empty(orbit, orbit_files):
    table = fc.describe(orbit_files[1], orbit, window=60, offset=0).table
    assert table["compression"].is_not_null().to_list() == [True] * 4 + [False] * 12
    assert table["flags"][4:].str.contains("no_data").all() and table["x_mso_km"].count() == 4
    assert table["upstream_stop"][0] == table["start"][0]


def test_describe_gives_a_position_to_a_row_that_a_person_added(prediction, orbit):
    titles = position_columns(MERCURY)
    added = prediction.crossings.with_columns(pl.when(pl.col("boundary") == "SK").then(pl.col(titles)))
    found = fc.describe(added, orbit).table.select(titles).to_numpy()
    assert found == pytest.approx(prediction.crossings.select(titles).to_numpy(), abs=5)


def test_a_crossing_in_a_gap_has_no_sides(prediction, orbit):
    table = fc.describe(prediction.crossings.with_columns(flags=pl.lit("in_gap")), orbit).table
    assert table["upstream_b_nt"].count() == table["downstream_b_nt"].count() == 0


@pytest.mark.parametrize("planet", [MERCURY, registry.planets["earth"]])
def test_fit_gives_a_catalogues_boundaries(planet, freddie, tmp_path):
    catalogue_on(planet).write_csv(tmp_path / "a.csv")
    result = freddie("fit", tmp_path / "a.csv", "--out", tmp_path / "a.svg", "--json").json
    assert result["MP"]["standoff"] == pytest.approx(1.1 * planet.magnetopause.standoff, rel=1e-4)
    assert result["MP"]["flaring"] == pytest.approx(planet.magnetopause.flaring, rel=1e-4)
    assert result["SK"]["eccentricity"] == pytest.approx(planet.bow_shock.eccentricity, rel=1e-4)
    assert (result["SK"]["crossings"], result["SK"]["orbits"], result["conventions"]["frame"]) == (80, 40, planet.frame)
    assert result["SK"]["sun_exponent"] == (pytest.approx(0, abs=1e-4) if planet is MERCURY else None)
    assert "bow shock (80)" in (tmp_path / "a.svg").read_text()


def test_fit_leaves_out_only_what_is_cut_or_asked():
    catalogue = catalogue_on(MERCURY).with_columns(flags=pl.Series(["cut_start", "in_gap", "graze"] + [None] * 157))
    assert fc.fit(catalogue).MP.crossings == 79
    left_out = fc.fit(catalogue.reverse(), min_confidence=0.5).MP.left_out
    assert (left_out.low_confidence, left_out.unmeasured_edge) == (40, 0)
    assert "is withheld: a fit needs 5 orbits" in repr(fc.fit(catalogue.head(12)))


def test_the_picture_draws_no_trend_that_was_withheld():
    whole, few = (fc.fit(catalogue_on(MERCURY, orbits=orbits)).figure for orbits in (40, 7))
    sloping = [[line for line in figure.axes[1].lines if len(line.get_xdata()) == 50] for figure in (whole, few)]
    assert list(map(len, sloping)) == [2, 0] and len(few.axes[1].containers) == 2
    assert ["not fitted" in figure.legends[0].get_texts()[1].get_text() for figure in (whole, few)] == [False, True]


def test_a_body_without_a_shock_has_one_boundary(freddie, tmp_path):
    ganymede = registry.planets["ganymede"]
    catalogue_on(ganymede).write_csv(path := tmp_path / "a.csv")
    result = freddie("fit", path, "--json").json
    assert result["MP"]["standoff"] == pytest.approx(1.1 * ganymede.magnetopause.standoff, rel=1e-4)
    assert result["SK"] is None and "not in the solar wind" in result["MP"]["withheld"]["sun_exponent"]
    assert "shock" not in freddie("compare", path, path).out
    assert "choose from MSh, MP, MSp" in freddie("intervals", path, "--region", "IMF").refusal
    assert (
        "Ganymede has none"
        in freddie("compare", path, write(tmp_path / "b.csv", path.read_text().replace("MP", "SK"))).refusal
    )


def test_groups_have_their_values_and_differences():
    usual, larger = (
        catalogue_on(MERCURY, factor).with_columns(wind=pl.lit(wind)) for factor, wind in ((1, 5), (1.1, 1))
    )
    mixed = usual.filter(pl.col("confidence") < 0.5).vstack(larger.filter(pl.col("confidence") >= 0.5))
    for by, names in (("confidence:0.5", ["below 0.5", "from 0.5"]), ("Confidence:0,0.5,1", ["0 to 0.5", "0.5 to 1"])):
        result = fc.fit(mixed, by=by)
        assert [(group.name, group.crossings) for group in result.groups[:2]] == [(name, 40) for name in names]
        assert result.groups[1].own_fit.standoff == pytest.approx(1.1 * MERCURY.magnetopause.standoff, rel=1e-3)
        apart = result.differences[0]
        assert apart.interval[0] < apart.percent < apart.interval[1] and apart.percent == pytest.approx(10, abs=1)
    assert fc.fit(mixed, by="wind").differences[0].percent == pytest.approx(-9, abs=1)
    assert [group.name[:4] for group in fc.fit(mixed, by="local_time_h").groups[:4]] == ["dawn", "noon", "dusk", "midn"]
    for by, cause in (
        ("speed", "has only start"),
        ("wind:a", "numbers"),
        ("wind:3,2,1", "above"),
        ("planet", "1 diff"),
    ):
        with pytest.raises(fc.InputError, match=cause):
            fc.fit(mixed, by=by)


def test_several_lists_share_a_figure_and_a_table(freddie, tmp_path):
    for name, factor in (("ours", 1.1), ("theirs", 1.2)):
        catalogue_on(MERCURY, factor).write_csv(tmp_path / f"{name}.csv")
    lists = tmp_path / "ours.csv", tmp_path / "theirs.csv"
    result = freddie("fit", *lists, "--out", tmp_path / "a.svg", "--json").json
    assert result["others"][0]["MP"]["standoff"] / result["MP"]["standoff"] == pytest.approx(1.2 / 1.1)
    assert "theirs.csv, bow shock (80)" in (tmp_path / "a.svg").read_text()
    fc.fit(lists, out=tmp_path / "values.csv")
    values = pl.read_csv(tmp_path / "values.csv").filter(boundary="MP", quantity="standoff")
    assert values.select("list", "planet").rows() == [("ours.csv", "mercury"), ("theirs.csv", "mercury")]


def test_summaries_count_the_rows_that_are_mere_proposals(prediction, orbit):
    reviewed = prediction.crossings.with_columns(status=pl.Series(["accepted", "proposal", "unsure", "corrected"]))
    for listed, count in ((prediction.crossings, 4), (prediction.regions, 4), (reviewed, 2)):
        for result in (
            fc.fit(listed, orbit),
            fc.describe(listed, orbit),
            fc.compare(listed, catalogue_on(MERCURY).clear()),
        ):
            assert f"{count} of the 4 crossings" in repr(result)
    assert "proposals" not in repr(fc.fit(catalogue_on(MERCURY)))


def test_pandas_is_answered_with_pandas(prediction, orbit):
    given = prediction.crossings.to_pandas()
    results = fc.fit(given), fc.describe(given, orbit), fc.compare(given, given), fc.intervals(given, region="MSp")
    assert {type(table) for table in (*(result.table for result in results), fc.load_list(given))} == {type(given)}


def test_a_low_pass_over_the_pole_clears_the_planet_on_the_map():
    ((x, across),) = MERCURY.cylindrical(np.array([START]), np.array([[0, 0, MERCURY.radius + 50]]))
    far_limb, near_limb = fc.fit(catalogue_on(MERCURY, orbits=2)).figure.axes[0].collections[-2:]
    assert [limb.get_paths()[0].contains_point((x, across)) for limb in (far_limb, near_limb)] == [True, False]


@pytest.mark.parametrize("factor", [1 / MERCURY.radius, 1_000])
def test_a_position_that_cannot_be_km_is_refused(factor):
    catalogue = catalogue_on(MERCURY, orbits=2).with_columns(pl.col("^._mso_km$") * pl.Series([1.0] * 7 + [factor]))
    with pytest.raises(fc.InputError, match="line 9: the position lies"):
        fc.fit(catalogue)


def test_the_manuals_commands(freddie, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fc.simulate(".", orbits=5)
    (lines,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/physics.md").read_text(), re.DOTALL)
    for line in lines.replace("philpott_2020.tab", "simulated-regions.csv").splitlines():
        done = freddie(*shlex.split(line)[1:])
        assert done.status == 0, (line, done.err)
    assert (tmp_path / "standoff.pdf").read_bytes().startswith(b"%PDF")
    assert pl.read_csv("described.csv").filter(boundary="SK")["shock_angle_deg"].is_between(0, 90).sum() >= 9
    by_sides = fc.fit("crossings.csv", "orbits")
    assert by_sides.conventions.method == "sides" and by_sides.MP.samples > 2_000
    by_angle = fc.fit("crossings.csv", "orbits", by="shock_angle_deg")
    assert sum(group.crossings for group in by_angle.groups if group.boundary == "SK") >= 9
    assert by_sides.MP.standoff == pytest.approx(fc.fit("crossings.csv").MP.standoff, rel=0.05)


def test_bad_input_is_refused(freddie, orbit, orbit_files, tmp_path):
    regions, catalogue, earth = orbit_files[1], tmp_path / "a.csv", tmp_path / "earth.csv"
    catalogue_on(MERCURY).write_csv(catalogue)
    catalogue_on(registry.planets["earth"]).write_csv(earth)
    bare = write(
        tmp_path / "bare.csv", "start,stop,boundary,direction\n2012-01-01T00:00:00,2012-01-01T00:01:00,SK,in\n"
    )
    for arguments, cause in [
        (["fit", bare], "names no planet"),
        (["fit", bare, "--planet", "mars"], "has no positions"),
        (["fit", regions], "needs the measurements"),
        (["fit", catalogue, "--edge", "outer"], "only at the middles"),
        (["fit", bare, orbit, "--min-confidence", 0.5], "no confidence"),
        (["fit", bare, orbit], "none of its crossings"),
        (["fit", earth, "--planet", "mercury"], "is of Earth"),
        (["fit", catalogue, "--out", tmp_path / "a.xml"], "must end in"),
        (["describe", bare, orbit], "none of its crossings"),
        (["describe", bare, orbit, "--out", bare], "bare.csv"),
        (["describe", bare, orbit, "--out", orbit], orbit.name),
        (["describe", bare, orbit, "--window", 3], "12 to 7,200 seconds"),
        (["compare", regions, catalogue, "--out", catalogue], "a.csv"),
    ]:
        assert cause in freddie(*arguments).refusal, arguments


def test_compare_gives_signed_biases_and_ranks_by_distance(freddie, orbit_files, tmp_path):
    def moved(name, outer, inner, far=0):
        rows = []
        for row, c in enumerate(read_catalogue(orbit_files[1]).crossings):
            start, stop = (c.start - outer, c.stop - inner) if c.inbound else (c.start + inner, c.stop + outer)
            start, stop = (c.start - far, c.start - far + 1) if far and row == 4 else (start, stop)
            rows.append(f"{iso(start)},{iso(stop)},{c.boundary.name},{c.direction}\n")
        return write(tmp_path / name, "start,stop,boundary,direction\n" + "".join(rows))

    lists = moved("a.csv", 20, -5), moved("b.csv", 0, 0, far=1_260), moved("c.csv", 30, 0)
    result = freddie("compare", *lists, "--out", tmp_path / "out.csv", "--json").json
    assert (result["MP_outer_bias"]["median"], result["MP_inner_bias"]["median"]) == (20, -5)
    assert result["others"][0]["SK_outer_bias"] == {"count": 8, "median": -10, "quartiles": [-10, -10]}
    worst = result["worst"][0]
    assert worst["a"] and worst["b"] and worst["seconds_between"] == 1_260 - 21
    assert result["SK_events"] == {"paired": 7, "missed": 1, "false": 1} and not result["unmatched"]
    table = pl.read_csv(tmp_path / "out.csv")
    assert len(table) == 32 and table["seconds"].is_sorted(descending=True) and table["paired"].sum() == 31


def test_compare_names_the_rows_that_it_mended(freddie, orbit_files, tmp_path):
    first = read_catalogue(orbit_files[1]).crossings[0]
    mine = write(tmp_path / "mine.csv", f"start,stop,boundary,direction\n{iso(first.stop)},{iso(first.start)},SK,in\n")
    assert "mine.csv: the stop came before the start; line 2" in freddie("compare", mine, orbit_files[1]).out


def test_an_empty_catalogue_is_a_list(freddie, prediction, orbit, orbit_files, tmp_path):
    empty, regions = tmp_path / "empty.csv", orbit_files[1]
    prediction.crossings.clear().write_csv(empty)
    for lists in ((empty, regions), (regions, empty), (empty, empty)):
        assert "empty.csv holds no crossing" in freddie("compare", *lists, "--out", tmp_path / "out.csv").out
    assert freddie("describe", empty, orbit, "--json").json["crossings"] == 0
    assert freddie("intervals", empty, "--region", "IMF", "--json").json["intervals"] == 0
    assert freddie("locate", empty, regions, "--json").json["rows"] == 0
    assert fc.locate(prediction, empty).regions == {"not_covered": 4}
    assert "holds no crossing" in freddie("fit", empty).refusal


def test_rows_that_a_person_rejected_are_no_crossings(prediction, orbit):
    reviewed = prediction.crossings.with_columns(status=pl.Series(["accepted", "rejected", "proposal", "corrected"]))
    assert fc.describe(reviewed, orbit).table["status"].to_list() == ["accepted", "proposal", "corrected"]
