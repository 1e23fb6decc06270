"""The same measurements in the text that AMDA, CDAWeb, a HAPI server, speasy and hermpy write."""

import re

import numpy as np
import pytest

from exports import FIELD, ISO, MSM, POSITION, SAMPLE, XYZ, amda, hapi, padded, rows, titled, vector
from freddie_core import InputError
from freddie_mercury.geometry import MERCURY
from helpers import HEADER, assert_same, orbit_table, part, read, without, write

UNITS = ["dd-mm-yyyy hh:mm:ss.ms", *["km"] * 3, *["nT"] * 3]
COMPONENTS = ["", "", "", "", "(@_x_component_)", "(@_y_component_)", "(@_z_component_)"]
LISTED = rows("%d-%m-%Y %H:%M:%S.000", separator="     ")
REMARKS = "#  \n# Key Parameter data, with a comma.\n# Generated on: Mon Jan  1 00:00:00 2024\n"
TEXTS = {
    "AMDA": amda() + rows(separator="   "),
    "AMDA in Unix seconds": amda() + rows("%s.000", separator=" "),
    "AMDA with a time in parts": amda() + rows("%Y %m %d %H %M %S", separator="  "),
    "AMDA with milliseconds as a part": amda() + rows("%Y %m %d %H %M %S 000", separator="  "),
    "AMDA twice over": (amda() + rows(separator=" ")) * 2,
    "AMDA in radii and MSM": amda("Rm", "MSM") + rows(position=MSM / MERCURY.radius, separator=" "),
    "CDAWeb": "#  1. time x y z\n" + padded(["EPOCH", *HEADER[1:]], UNITS) + LISTED + REMARKS,
    "CDAWeb with a third row": padded(["EPOCH", *HEADER[1:]], COMPONENTS, UNITS) + LISTED,
    "CDAWeb with words in a third row": padded(["EPOCH", *HEADER[1:]], ["TIME", *["POS"] * 3, *["FIELD"] * 3], UNITS)
    + LISTED,
    "CDAWeb in microseconds": padded(["TT2000", *HEADER[1:]], ["dd-mm-yyyy hh:mm:ss.mil.mic", *UNITS[1:]])
    + rows("%d-%m-%Y %H:%M:%S.000.000", separator="  "),
    "CDAWeb with a unit left out": padded(["EPOCH", "N", *HEADER[1:]], [UNITS[0], "", *["R_M"] * 3, *UNITS[4:]])
    + rows("%d-%m-%Y %H:%M:%S.000 20", position=POSITION / MERCURY.radius, separator=" "),
    "CDAWeb's CSV": "EPOCH__yyyy-mm-ddThh:mm:ss.sssZ,X_MSO_km,Y_MSO_km,Z_MSO_km,"
    "BX_(MSO)_(@_x_component_)_nT,BY_(MSO)_(@_y_component_)_nT,BZ_(MSO)_(@_z_component_)_nT\n"
    + rows(ISO + "Z")
    + REMARKS,
    "HAPI": hapi(*({"name": name, "units": unit} for name, unit in zip(HEADER[1:], UNITS[1:], strict=True)))
    + rows(ISO + "Z"),
    "HAPI vectors": hapi(vector("R", "km", coordinateSystemName="MSM"), vector("B_MSO", ["pT"] * 3))
    + rows("%Y-%jT%H:%M:%SZ", position=MSM, field=FIELD * 1e3),
    "HAPI components in another order": hapi(vector("R", "km"), vector("B", "nT", vectorComponents=list("zyx")))
    + rows(field=FIELD[:, ::-1]),
    "HAPI with the magnitude first": hapi(vector("R", "km"), vector("B", "nT", size=[4], label=["Bt", *XYZ[3:]]))
    + rows(field=FIELD[:, [0, 0, 1, 2]] + [9, 0, 0, 0]),
    "HAPI with decimal commas": hapi(vector("R", "km"), vector("B", "nT"))
    + rows("%Y-%m-%dT%H:%M:%SZ", separator=";").replace(".", ","),
    "hermpy": "UTC,X MSO,Y MSO,Z MSO,Bx,By,Bz\n" + rows("%Y:%j:%H:%M:%S.000"),
    "speasy": ",x,y,z,bx,by,bz\n" + rows("%Y-%m-%d %H:%M:%S"),
    "an unnamed index between spaces": "x y z bx by bz\n" + rows("%Y-%m-%d %H:%M:%S", separator=" "),
    "units between spaces": "Time (UTC) X (km) Y (km) Z (km) Bx (nT) By (nT) Bz (nT)\n" + rows(separator=" "),
    "an instrument's prefix": titled("time_utc", *(f"mes_{name}_mso" for name in XYZ)),
    "pandas with two indexes": ",index,x,y,z,bx,by,bz\n" + rows("7,%Y-%m-%d %H:%M:%S"),
    "another planet's radii": titled("t", *(f"{n} (Re)" for n in XYZ[:3]), *XYZ[3:], position=POSITION / 6_371.2),
    "multiples of units": titled(
        "t",
        *(f"{n} (10^3 km)" for n in XYZ[:3]),
        *(f"{n} [0.5 nT]" for n in XYZ[3:]),
        position=POSITION / 1e3,
        field=FIELD * 2,
    ),
    "a unit with its value": titled(
        "t", *(f"{n} (Rm=2440km)" for n in XYZ[:3]), *XYZ[3:], position=POSITION / MERCURY.radius
    ),
    "MATLAB's comment mark": "% Time X Y Z Bx By Bz\n" + rows(separator=" "),
}
REFUSED = {
    "holds a second table": amda() + rows(separator=" ") + amda("Rm") + rows(separator=" "),
    "HAPI header is damaged": hapi(vector("R", "km")).replace("]", "", 1) + rows(),
    "both B_in and B_out may be the field": hapi(vector("R", "km"), vector("B_in", "nT"), vector("B_out", "nT")),
    "the field is missing.*it has Time, X, Y, Z, B1, B2, B3": titled("Time", *XYZ[:3], "B1", "B2", "B3"),
    "line 42: a second header": titled(*HEADER) + titled(HEADER[0], *HEADER[:0:-1]),
}


@pytest.mark.parametrize("export", TEXTS)
def test_an_export_reads_like_a_clean_file_with_no_flag_or_note(tmp_path, caplog, export):
    assert_same(read(write(tmp_path / "export.txt", TEXTS[export])), SAMPLE, tolerance=5e-3)
    assert not caplog.text


def in_cells(text, separator):
    """Of a table between spaces."""
    lines = [line if line[:1] == "#" else re.sub(r" {2,}", separator, line.strip()) for line in text.splitlines()]
    return "\n".join(lines)


UNTIDY = {
    "tabs": lambda text: in_cells(text, "\t"),
    "commas": lambda text: in_cells(text, ","),
    "semicolons": lambda text: in_cells(text, ";"),
    "lower case": str.lower,
    "upper case": str.upper,
    "empty rows": lambda text: text.replace("\n", "\r\n\r\n"),
    "a title": lambda text: "\ufeffOrbit 575, exported on 2024-01-05\n\n" + text,
    "a last separator": lambda text: re.sub(r"(?m)^([^#\n].*,.*)$", r"\1,", text),
}


@pytest.mark.parametrize("change", UNTIDY)
@pytest.mark.parametrize("export", ["AMDA", "CDAWeb with a third row", "CDAWeb's CSV", "HAPI", "hermpy", "speasy"])
def test_an_untidy_export_reads_the_same(tmp_path, export, change):
    assert_same(read(write(tmp_path / "export.txt", UNTIDY[change](TEXTS[export]))), SAMPLE)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_rightly_is_refused_by_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"export.csv.*{cause}"):
        read(write(tmp_path / "export.csv", REFUSED[cause]))


@pytest.mark.parametrize("place", [0, 3])
def test_the_magnitude_of_a_vector_with_no_labels_is_known_by_its_values(tmp_path, place):
    field = np.insert(FIELD, place, np.linalg.norm(FIELD, axis=1), axis=1)
    text = hapi(vector("R", "km"), vector("B", "nT", size=[4])) + rows(field=field)
    assert_same(read(write(tmp_path / "a.csv", text)), SAMPLE)


def test_a_stated_fill_is_missing_and_a_vector_can_be_named(tmp_path):
    field = FIELD.copy()
    field[3] = -77.7
    header = hapi(vector("R", "km"), vector("B_in", "nT"), vector("B_out", "nT", fill="-77.7"))
    path = write(tmp_path / "a.csv", header + rows(field=np.hstack([FIELD + 1, field])))
    assert_same(read(path, column={"field": "b_out"}), without(SAMPLE, 3))
    assert_same(read(path, column={f"b{axis}": f"B_out[{n}]" for n, axis in enumerate("xyz")}), without(SAMPLE, 3))


def test_a_fill_that_a_comment_states_is_missing(tmp_path):
    field = FIELD.copy()
    field[3] = -77.7
    assert_same(
        read(write(tmp_path / "a.csv", "# Fill value: -77.7\n" + titled(*HEADER, field=field))), without(SAMPLE, 3)
    )


def test_rounded_positions_are_not_taken_for_sparse_ones(tmp_path):
    series = part(0, 600)
    series.values[:, :3] = np.round(series.values[:, :3] / 25) * 25
    assert_same(read(write(tmp_path / "a.csv", orbit_table(series).write_csv())), series)


@pytest.mark.parametrize("export", ["clean", "titled", "CDAWeb", "HAPI", "CDAWeb's CSV", "no last newline"])
def test_days_joined_by_cat_are_one_table(tmp_path, export):
    text = TEXTS.get(export) or "Day 95 of 2013\n" * (export == "titled") + titled(*HEADER)
    lines = text.splitlines(keepends=True)
    rows_at = [at for at, line in enumerate(lines) if "03:00:" in line]
    days = ["".join(line for at, line in enumerate(lines) if at not in other) for other in (rows_at[20:], rows_at[:20])]
    joined = (
        days[0].rstrip("\n" * (export == "no last newline"))
        + "\ufeff" * (export == "clean")
        + days[1].replace("Day 95", "Day 96")
    )
    assert_same(read(write(tmp_path / "a.txt", joined)), SAMPLE)


@pytest.mark.parametrize("above", ["# a remark\n" * 6_000, "A title\n" * 300, hapi(*[vector("R", "km")] * 900)])
def test_a_header_past_the_limit_names_it(tmp_path, above):
    with pytest.raises(InputError, match="limit for a header is 200 lines, besides 5,000 comments"):
        read(write(tmp_path / "a.csv", above + titled(*HEADER)))


@pytest.mark.parametrize("units", [["nT", "deg", "deg"], "nT,deg,deg"])
def test_a_vector_in_angles_is_passed_over_for_the_one_in_components(tmp_path, units):
    text = hapi(vector("R", "km"), vector("BMSOa", units), vector("BMSOc", "nT")) + rows(
        field=np.hstack([FIELD**2, FIELD])
    )
    assert_same(read(write(tmp_path / "a.csv", text)), SAMPLE)


def test_hapis_components_may_begin_with_the_radius(tmp_path):
    components = {"size": [4], "vectorComponents": ["r", "x", "y", "z"]}
    position, field = (np.column_stack([np.linalg.norm(v, axis=1), v]) for v in (POSITION, FIELD))
    text = hapi(vector("R", "km", **components), vector("B", "nT", **components)) + rows(position=position, field=field)
    path = write(tmp_path / "a.csv", text)
    assert_same(read(path), SAMPLE)
    assert_same(read(path, column={"field": "B", "position": "R"}), SAMPLE)


def test_a_component_that_is_nearly_the_magnitude_is_not_taken_for_it(tmp_path):
    field = FIELD + np.array([400, 0, 0])
    text = hapi(vector("R", "km"), vector("B", "nT", size=[4])) + rows(
        field=np.c_[field, np.linalg.norm(field, axis=1)]
    )
    np.testing.assert_allclose(read(write(tmp_path / "a.csv", text)).values[:, 3:], field, atol=1e-3)
