"""Lists in the published formats, and as people pass them on: their crossings, and the labels that they give."""

from datetime import UTC, datetime

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from freddie_core import InputError, inspect, plot, predict, prepare
from freddie_core.catalogue import Crossing
from freddie_core.clock import iso
from freddie_core.contracts import EdgeList, Region
from freddie_core.io.catalogues import read_catalogue, read_labels
from freddie_core.labelling import label_orbit
from freddie_core.recording import Stretch
from freddie_core.regions import UNKNOWN, USUAL_ORBIT, runs
from freddie_simulator.tracks import kepler_orbit
from helpers import MERCURY, SHORT_PERIOD, START, as_text, at, orbit_table, part, write

PERIOD = 28_800
EDGES = np.array([9_000, 9_400, 12_000, 12_300, 16_000, 16_200, 19_000, 19_700])
TRUTH = np.repeat(USUAL_ORBIT, np.diff([0, *EDGES, PERIOD]))
CROSSINGS = list(zip(EDGES[::2], EDGES[1::2], ["SK", "MP", "MP", "SK"], ["in", "in", "out", "out"], strict=True))


def labels(label_list, orbit=0):
    start = START + orbit * PERIOD
    values = np.zeros((PERIOD, 6), np.float32)
    values[:, :3] = kepler_orbit(MERCURY, start, PERIOD)
    return label_orbit([label_list], Stretch(start, values), MERCURY)


def stamp(second, pattern):
    return datetime.fromtimestamp(START + int(second), UTC).strftime(pattern)


def philpott_rows(number=str):
    header = ["Boundary number", "Yr_pass", "Day_orbit", "Hour", "Minute", "Second", "Orbit_number"]
    # 0.3 s early: a second takes the label of the latest edge at or before it.
    parts = [[k + 1, *map(int, stamp(e - 1, "%Y %j %H %M %S").split()), 7] for k, e in enumerate(EDGES)]
    return [header, *([*map(number, row[:5]), f"{row[5]}.7", "7"] for row in parts)]


def crossings_text(pattern="%Y-%m-%dT%H:%M:%S", separator=","):
    rows = [[stamp(a, pattern), stamp(b, pattern), kind, way, "0.9"] for a, b, kind, way in CROSSINGS]
    return as_text([["start", "stop", "boundary", "direction", "confidence"], *rows], separator)


def regions_text():
    names = ["IMF", "SK", "MSh", "MP", "MSp"]
    rows = [[iso(START + a), iso(START + b), names[region]] for a, b, region in zip(*runs(TRUTH), strict=True)]
    return as_text([["start", "stop", "region"], *rows])


ORBIT_ROW_HEADER = (
    "ORBIT,SK outer in,SK inner in,MP outer in,MP inner in,MP inner out,MP outer out,SK inner out,SK outer out"
)
SUN = "%Y %m %d %H %M %S.0"
LISTS = {
    "Philpott": as_text(philpott_rows()),
    "Philpott with floats and tabs": as_text(philpott_rows(lambda n: f"{n}.0"), "\t"),
    "Philpott by orbit": f"{ORBIT_ROW_HEADER},9,10\n"
    f"7,{','.join(stamp(e, '%F %T.000') for e in EDGES)},,\n8,,,,,,,,,,\n",
    "Sun": "".join(
        f"{stamp(a, SUN)}  {stamp(b, SUN)}  {kind.replace('SK', 'BS')}{way[0].upper()} m \r\n"
        for a, b, kind, way in CROSSINGS
    ),
    "regions": regions_text(),
    "regions sorted backwards": "start,stop,region\n" + "\n".join(regions_text().lower().split()[:0:-1]),
    "crossings": crossings_text(),
    "crossings from a German spreadsheet": "\ufeff" + crossings_text("%d.%m.%Y %H:%M:%S", ";") + ";;;;\r\n",
    "crossings from an American spreadsheet": "My list\n\n" + crossings_text("%m/%d/%Y %I:%M:%S %p").upper(),
}


@pytest.mark.parametrize("name", LISTS)
def test_every_format_gives_the_same_labels_and_none_beyond_its_orbit(tmp_path, name):
    found = read_catalogue(write(tmp_path / "list.txt", LISTS[name]))
    np.testing.assert_array_equal(labels(found), TRUTH)
    assert set(labels(found, orbit=-1)) == set(labels(found, orbit=1)) == {UNKNOWN}
    assert found.counts() == {"SK": 2, "MP": 2, "gap": 0}


def test_a_workbook_with_real_date_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "list.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "checked twice")
        sheet = book.add_worksheet()
        sheet.write_row(1, 0, ["start", "stop", "boundary", "direction"])
        for row, (a, b, *words) in enumerate(CROSSINGS, 2):
            sheet.write_row(row, 0, [*(datetime.fromisoformat(iso(START + t)) for t in (a, b)), *words])
    np.testing.assert_array_equal(labels(read_catalogue(tmp_path / "list.xlsx")), TRUTH)


def test_suns_odd_seconds_and_backward_intervals(tmp_path):
    text = "2013 04 18 05 30 -0.2  2013 04 18 05 29 58.5  BSI s\n2013 04 18 06 00 60.0  2013 04 18 06 00 60.0  MPI s\n"
    crossings = read_catalogue(write(tmp_path / "sun.txt", text)).crossings
    assert [(iso(c.start)[11:], iso(c.stop)[11:]) for c in crossings] == [
        ("05:29:58", "05:30:00"),
        ("06:01:00", "06:01:01"),
    ]


def test_hollmans_passages_group_into_crossings_but_label_nothing(tmp_path):
    passages = [
        (9_000, "BS_IN"),
        (9_100, "BS_OUT"),
        (9_399, "BS_IN"),
        (12_000, "MP_IN"),
        (13_000, "UNPHYSICAL (MSp -> SW)"),
    ]
    passages += [(16_000, "MP_OUT"), (16_050, "MP_IN"), (16_199, "MP_OUT"), (19_000, "BS_OUT")]
    path = write(
        tmp_path / "h.csv", as_text([["", "Times", "Label"], *(["0", stamp(t, "%F %T"), k] for t, k in passages)])
    )
    found = read_catalogue(path)
    spans = [(c.start - START, c.stop - START, c.direction) for c in found.crossings]
    assert spans == [(9_000, 9_400, "in"), (12_000, 12_001, "in"), (16_000, 16_200, "out"), (19_000, 19_001, "out")]
    assert found.counts()["unphysical"] == 1
    with pytest.raises(InputError, match="single instants"):
        read_labels([path])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (crossings_text().replace("MP,in", "MQ,in"), "line 3: 'MQ' in column boundary is not one of SK, MP"),
        (crossings_text().replace("05:36:40", "05:00:00"), "line 2: the stop comes before the start"),
        (crossings_text().replace("05:36:40", "06:22:00"), "line 3: overlaps line 2"),
        (crossings_text("%d/%m/%Y %H:%M"), "has no seconds"),
        (crossings_text().replace("boundary", "what"), "no column that names a boundary"),
        (LISTS["Philpott"].replace("\n3,", "\n13,"), "line 4: '13' .* not a boundary number"),
        (LISTS["Sun"].replace("BSI", "B5I"), "line 1: this row does not fit"),
        (LISTS["Sun"][:-30], "line 4"),
    ],
)
def test_a_mistake_in_a_list_names_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"list.csv.*{cause}"):
        read_catalogue(write(tmp_path / "list.csv", text))


def test_a_crossing_that_the_data_cut_says_nothing_of_the_far_side(tmp_path):
    text = crossings_text().replace("confidence", "flags").replace("SK,in,0.9", "SK,in,cut_start")
    found = read_catalogue(write(tmp_path / "list.csv", text))
    np.testing.assert_array_equal(labels(found), np.where(np.arange(PERIOD) < EDGES[0], UNKNOWN, TRUTH))


def test_a_listed_gap_is_unlabelled_and_the_rest_of_its_orbit_is_kept():
    found = EdgeList.of(START + np.r_[EDGES[:4], 15_000, 17_000, EDGES[6:]], np.r_[:4, 8, 9, 6, 7]).catalogue()
    seconds = np.arange(PERIOD)
    np.testing.assert_array_equal(labels(found), np.where((seconds >= 15_000) & (seconds < 17_000), UNKNOWN, TRUTH))


def test_a_crossing_that_reaches_into_an_unlisted_orbit_labels_no_solar_wind_there():
    found = EdgeList.of(START + np.r_[EDGES[:7], PERIOD + 100], np.arange(8)).catalogue()
    assert runs(labels(found, orbit=1))[2].tolist() == [1, UNKNOWN]


@given(kept=st.lists(st.booleans(), min_size=24, max_size=24))
def test_whatever_edges_a_list_lacks_no_label_is_wrong(kept):
    time = (START + EDGES + PERIOD * np.arange(3)[:, None]).ravel()
    found = EdgeList.of(time[kept], np.tile(np.arange(8), 3)[kept]).catalogue()
    for orbit in range(3):
        given_labels, own = labels(found, orbit), kept[8 * orbit : 8 * orbit + 8]
        assert ((given_labels == TRUTH) | (given_labels == UNKNOWN)).all()
        for edge in range(7):
            between = given_labels[EDGES[edge] : EDGES[edge + 1]]
            assert (between != UNKNOWN).all() == (own[edge] and own[edge + 1])
        assert any(own) or (given_labels == UNKNOWN).all()


def test_a_list_that_lacks_a_column_is_told_which(tmp_path):
    path = write(tmp_path / "list.csv", "Boundary number,Year,Day of year,Hour,Second\n1,2011,82,23,2.7\n")
    with pytest.raises(InputError, match="the column 'minute' is missing"):
        read_catalogue(path)


SHOCK = Crossing(at("2011-12-28T23:39:58"), at("2011-12-28T23:40:48"), Region.SK, True)
PAUSE = Crossing(at("2011-12-28T23:46:56"), at("2011-12-28T23:48:12"), Region.MP, True)
PYMESS = "Date0 ut0 Date1 ut1 ctype x y z source\n20111228 23.666 20111228 23.680 i 1.5 0.5 -0.5 a\n"


def bare(listed):
    return [Crossing(c.start, c.stop, c.boundary, c.inbound) for c in listed.crossings]


def catalogue(*rows):
    lines = [f"{iso(START + start)},{iso(START + stop)},{rest}" for start, stop, rest in rows]
    return "\n".join(["start,stop,boundary,direction,flags", *lines, ""])


@pytest.mark.parametrize("kinds", [("bs_in", "mp_in"), ("BSI", "MPI"), ("SK inbound", "mp_in_m")])
def test_boundary_and_direction_in_one_column(tmp_path, kinds):
    rows = [f"1,{iso(c.start)},{iso(c.stop)},1.5,{kind}" for c, kind in zip((SHOCK, PAUSE), kinds, strict=True)]
    gap = f"3,{iso(PAUSE.stop + 9)},{iso(PAUSE.stop + 99)},,gap"
    listed = read_catalogue(write(tmp_path / "a.csv", "\n".join([",start,end,start_x_msm,Type", *rows, gap])))
    assert bare(listed) == [SHOCK, PAUSE] and listed.counts()["gap"] == 1


def test_a_reversed_row_is_turned_round_with_a_note(tmp_path, caplog):
    path = write(tmp_path / "a.csv", f"start,end,boundary,direction\n{iso(SHOCK.stop)},{iso(SHOCK.start)},bs,in\n")
    listed = read_catalogue(path)
    assert bare(listed) == [SHOCK] and listed.mended == [(str(path), 2, "the stop came before the start")]
    assert "a.csv, line 2: the stop came before the start" in caplog.text


def test_pymess_names_its_boundary_by_the_file(tmp_path):
    assert read_catalogue(write(tmp_path / "list_bs.dat", PYMESS)).crossings == [SHOCK]
    with pytest.raises(InputError, match="put bs or mp in the file's name"):
        read_catalogue(write(tmp_path / "list.dat", PYMESS))
    with pytest.raises(InputError, match=r"line 2: '20110231'.* is not a date"):
        read_catalogue(write(tmp_path / "mp.dat", PYMESS.replace("20111228", "20110231")))


def test_grazes_and_crossings_in_a_hole_label_what_they_should(tmp_path):
    rows = [(1_000, 1_100, "SK,in,graze"), (9_000, 9_900, "SK,in,in_gap"), (9_000, 9_900, "MP,in,in_gap")]
    rows += [(12_000, 12_050, "MP,out,graze"), (17_000, 17_100, "MP,out,"), (20_000, 20_100, "SK,out,")]
    listed = read_catalogue(write(tmp_path / "a.csv", catalogue(*rows)))
    assert [f"{c.boundary.name},{c.direction}" for c in listed.crossings] == [row[2].rsplit(",", 1)[0] for row in rows]
    labels = label_orbit([listed], Stretch(START, part(0, SHORT_PERIOD).values), MERCURY)
    seconds = [500, 1_050, 5_000, 9_500, 10_000, 12_020, 15_000]
    assert labels[seconds].tolist() == [Region.IMF, Region.SK, Region.IMF, UNKNOWN, Region.MSp, Region.MP, Region.MSp]


def test_an_orbit_that_never_reaches_the_shock_is_labelled_to_its_ends(tmp_path):
    period, axis = 8_480, 3_423.0
    angle = 2 * np.pi * np.arange(period) / period
    position = axis * np.column_stack([np.cos(angle) + 0.1, 0 * angle, 0.995 * np.sin(angle)])
    orbit = Stretch(START, np.hstack([position, np.ones((period, 3))]).astype(np.float32))
    listed = read_catalogue(write(tmp_path / "a.csv", catalogue((900, 950, "MP,in,"), (7_000, 7_050, "MP,out,"))))
    assert label_orbit([listed], orbit, MERCURY)[[400, 4_000, 8_000]].tolist() == [Region.MSh, Region.MSp, Region.MSh]


@pytest.mark.parametrize("name", ["empty.csv", "empty.xml"])
def test_an_empty_catalogue_is_a_list(tmp_path, caplog, name):
    data, empty = write(tmp_path / "data.csv", orbit_table(part(0, 900)).write_csv()), tmp_path / name
    assert len(predict(data, out=empty).crossings) == 0
    assert inspect(empty).to_dict()["SK"] == 0
    plot(data, labels=empty, out=tmp_path / "a.png")
    prepare(data, labels=empty, out=tmp_path / "store.h5")
    assert "the list has no rows" in caplog.text and (tmp_path / "a.png").exists()


def test_hours_on_one_side_are_no_part_of_a_crossing(tmp_path):
    rows = [[iso(START + second), "MP", way] for second, way in ((0, "in"), (60, "out"), (90, "in"), (9_000, "out"))]
    found = read_catalogue(write(tmp_path / "a.csv", as_text([["time", "boundary", "direction"], *rows])))
    assert [(c.stop - c.start, len(c.passages)) for c in found.crossings] == [(91, 3), (1, 1)]
