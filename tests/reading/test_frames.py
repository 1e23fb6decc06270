"""A frame that a file names is converted or refused, wherever the name stands."""

import numpy as np
import pytest

from exports import FIELD, MSM, POSITION, SAMPLE, XYZ, aberrated, amda, far_orbit, frame_of, put, rows, titled
from freddie_core import InputError
from freddie_core.contracts import Series
from helpers import HEADER, as_text, assert_same, read, write

TEXTS = {
    "a frame in brackets": titled("Time", *(f"{name} (MSM)" for name in XYZ), position=MSM),
    "a frame as a suffix": titled("Time", *(f"{name}_msm" for name in XYZ), position=MSM),
    "a frame for the position only": titled("Time", "XMSM", "YMSM", "ZMSM", *XYZ[3:], position=MSM),
    "a frame in a comment": "# Coordinate system: MSM\n" + titled("Time", *XYZ, position=MSM),
    "a frame in a title": "Orbit 12 in MSM coordinates\n" + titled("Time", *XYZ, position=MSM),
    "primes": titled(
        "UTC", "X MSM'", "Y MSM'", "Z MSM'", "Bx'", "By'", "Bz'", position=aberrated(MSM), field=aberrated(FIELD)
    ),
    "primes on the position only": titled("UTC", "X MSM'", "Y MSM'", "Z MSM'", *XYZ[3:], position=aberrated(MSM)),
    "_AB": titled("DATE", *(f"{name}_AB" for name in XYZ), position=aberrated(POSITION), field=aberrated(FIELD)),
    "aMSM": titled("t", *(f"{name} [aMSM]" for name in XYZ), position=aberrated(MSM), field=aberrated(FIELD)),
    "a bare name in a title": "MAG data (MSM), the team's 'best'\n" + titled("Time", *XYZ, position=MSM),
    "a name in words": "# Coordinates: Mercury Solar Magnetospheric\n" + titled("Time", *XYZ, position=MSM),
    "a name in quotes": "# frame = 'MSM'\n" + titled("Time", *XYZ, position=MSM),
    "a row of frames above the header": ",MSM,,,MSM,,\n" + titled("Time", *XYZ, position=MSM),
    "AMDA's short name": amda(frame="").replace("_COORDINATE_SYSTEM : \n", "_SHORT_NAME : xyz_msm\n")
    + rows(position=MSM, separator=" "),
    "aberration declared": "# Frame: MSM (aberrated)\n"
    + titled("Time", *XYZ, position=aberrated(MSM), field=aberrated(FIELD)),
    "aberration denied": "MSO, not aberrated. Time frame: April\n" + titled("Time", *XYZ),
    "a title's frame below the columns' own": "Made from the MBF tables\n" + titled(*HEADER),
}
REFUSED = {
    "MBF cannot be converted": titled("Time", *(f"{name} [km, MBF]" for name in XYZ[:3]), *XYZ[3:]),
    "RTN cannot be converted": titled("Time", *HEADER[1:4], "Br", "Bt", "Bn"),
    "XYZW cannot be converted": titled("Time", *(f"{name} (XYZW)" for name in XYZ)),
    "GSE cannot be converted": amda(frame="GSE") + rows(separator=" "),
    "SC cannot be converted": titled("Time", *HEADER[1:4], "BX_SC", "BY_SC", "BZ_SC"),
    "IAU cannot be converted": titled("Time", *(f"{name} (IAU_MERCURY)" for name in XYZ)),
    "J2000 cannot be converted": "# MAG J2000 1 s averages\n" + titled("Time", *XYZ),
    "SPACECRAFT cannot be converted": titled("Time", *(f"{name} (spacecraft frame)" for name in XYZ)),
    "OURS cannot be converted": "# Frame: ours\n" + titled("Time", *XYZ),
    "names both MBF and MSO.*frame=": "From MBF to MSO\n" + titled("Time", *XYZ),
}


@pytest.mark.parametrize("label", TEXTS)
def test_a_frame_that_the_file_states_is_honoured(tmp_path, caplog, label):
    assert_same(read(write(tmp_path / "a.txt", TEXTS[label])), SAMPLE, tolerance=5e-3)
    assert not caplog.text


@pytest.mark.parametrize("cause", REFUSED)
def test_a_frame_in_doubt_is_refused_by_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read(write(tmp_path / "a.csv", REFUSED[cause]))


def test_a_frame_that_is_asked_for_serves_only_where_the_file_names_none(tmp_path, caplog):
    assert_same(read(write(tmp_path / "a.csv", titled("Time", *XYZ, position=MSM)), frame="msm"), SAMPLE)
    assert_same(read(write(tmp_path / "b.csv", TEXTS["a frame in brackets"]), frame="mso"), SAMPLE)
    assert "says that its position is in MSM" in caplog.text
    with pytest.raises(InputError, match="MBF cannot"):
        read(write(tmp_path / "c.csv", REFUSED["MBF cannot be converted"]), frame="mso")
    with pytest.raises(InputError, match="frame='mbf': MBF cannot"):
        read(tmp_path / "a.csv", frame="mbf")


def test_bepicolombos_ecliptic_tables_are_turned(tmp_path):
    # At the transit of 2016-05-09 Mercury lay opposite to the Sun's longitude of 49.2 degrees, 0.1 below the ecliptic.
    sunward = np.array([np.cos(np.radians(49.2)), np.sin(np.radians(49.2)), 0.002])
    cells = [[*(sunward * (5_000 + n)), *(sunward * (20 + n % 2)), 0, 0, 0] for n in range(40)]
    text = as_text([f"2016-05-09T15:00:{n:02}.000000Z", "1/0:0", *map(str, row)] for n, row in enumerate(cells))
    with pytest.raises(InputError, match=r"names no frame.*frame='eclipj2000'"):
        read(write(tmp_path / "a.tab", text))
    named = write(tmp_path / "mag_der_sc_ob_a001_e2k_00000_20160509.tab", text)
    for series in (read(tmp_path / "a.tab", frame="eclipj2000"), read(named)):
        np.testing.assert_allclose(series.values[0] / [5_000, 5_000, 5_000, 20, 20, 20], [1, 0, 0] * 2, atol=0.005)


def test_a_label_that_is_no_known_frame_or_unit_gets_a_note(tmp_path, caplog):
    assert_same(read(write(tmp_path / "a.csv", titled("Time", *XYZ[:3], *(f"{n} (counts)" for n in XYZ[3:])))), SAMPLE)
    assert "labels its field 'counts', which is no known unit or frame; it is read as nT in MSO" in caplog.text


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("messenger_mag_MSM.csv", {}),
        ("MSM-2013.csv.txt", {}),
        ("a.csv", {"frame": "MSM"}),
        ("mso.csv", {"Coord Sys": "msm"}),
    ],
)
def test_a_frame_is_taken_from_a_files_name_or_cells(tmp_path, name, columns):
    assert_same(
        read(put(tmp_path / name, frame_of(Series(SAMPLE.time, np.hstack([MSM, FIELD]))).assign(**columns))), SAMPLE
    )


def test_a_files_name_yields_to_its_columns_and_to_the_user(tmp_path):
    assert_same(read(write(tmp_path / "from_msm.csv", titled(*HEADER))), SAMPLE)
    path = put(tmp_path / "msm_to_mso.csv", frame_of())
    with pytest.raises(InputError, match=r"names both MSM and MSO.*frame="):
        read(path)
    assert_same(read(path, frame="mso"), SAMPLE)
    with pytest.raises(InputError, match="names both MSM and MSO"):
        read(frame_of().assign(frame=["MSO", "MSM"] * 20))


def test_gsm_in_a_files_name_is_turned_about_x(tmp_path):
    gse, gsm = (read(put(tmp_path / f"c1_fgm_{frame}_2020.csv", far_orbit("earth"))).values for frame in ("gse", "gsm"))
    np.testing.assert_allclose(gsm[:, ::3], gse[:, ::3], rtol=1e-5)
    np.testing.assert_allclose(np.hypot(*gsm[:, 4:].T), np.hypot(*gse[:, 4:].T), rtol=1e-5)
    assert np.abs(gsm[:, 4] - gse[:, 4]).mean() > 0.2
