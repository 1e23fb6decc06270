"""The planetary and Cluster archives' own formats: PDS tables with and without their labels, and CEF."""

import shutil

import numpy as np
import pytest

import freddie_core as freddie
from exports import FIELD, MSM, SAMPLE, far_orbit, rows
from freddie_core import InputError
from freddie_mercury.geometry import MERCURY
from helpers import assert_same, read, reading_of, without, write

HOLED = np.where(np.arange(40)[:, None] == 3, 777.0, FIELD)
COLUMNS = [
    ("SPACECRAFT EVENT TIME", "N/A"),
    *((axis, "PLANETARY RADII") for axis in "XYZ"),
    *((f"B{axis}", "nT") for axis in "XYZ"),
]
# Wide values fill their cells, so that only the label parts them.
TABLE = "".join(
    line[:23] + "".join(f"{float(cell):+.7e}" for cell in line.split(",")[1:]) + "\r\n"
    for line in rows(position=MSM / MERCURY.radius, field=HOLED).splitlines()
)
PLACES = [(1, 23), *((24 + 14 * at, 14) for at in range(6))]
PDS3 = 'PDS_VERSION_ID = PDS3\n^TABLE = "DAY.TAB"\n'
PDS3 += 'OBJECT = TABLE\n DESCRIPTION = "In MSM\n coordinates."\n{}END_OBJECT = TABLE\nEND\n'
OBJECTS = "".join(
    f' OBJECT = COLUMN\n  NAME = "{name}"\n  UNIT = "{unit}"\n  DATA_TYPE = {"TIME" if start == 1 else "ASCII_REAL"}\n'
    f"  START_BYTE = {start}\n  BYTES = {width}\n  MISSING_CONSTANT = 777.0\n END_OBJECT = COLUMN\n"
    for (name, unit), (start, width) in zip(COLUMNS, PLACES, strict=True)
)
PDS4 = (
    '<Product_Observational xmlns="http://pds.nasa.gov/pds4/pds/v1"><title>MAG in MSM</title>{}</Product_Observational>'
)
FIELDS = "".join(
    f"<Field_Character><name>{name}</name><field_location>{start}</field_location><field_length>{width}</field_length>"
    f"<unit>{unit}</unit><Special_Constants><missing_constant>777</missing_constant></Special_Constants></Field_Character>"
    for (name, unit), (start, width) in zip(COLUMNS, PLACES, strict=True)
)
LABELS = {
    "PDS3": {"DAY.LBL": PDS3.format(OBJECTS)},
    "PDS3 with a structure": {"day.lbl": PDS3.format('^STRUCTURE = "MAG.FMT"\n'), "MAG.FMT": OBJECTS},
    "PDS4": {"DAY.xml": PDS4.format(FIELDS)},
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_pds_table_is_read_by_its_label(tmp_path, kind):
    table = write(tmp_path / "in" / "DAY.TAB", TABLE)
    label, *_ = (write(tmp_path / "in" / name, text) for name, text in LABELS[kind].items())
    for paths in (
        [table],
        [label],
        [table.parent],
        [label, table],
        [shutil.make_archive(tmp_path / "a", "zip", table.parent)],
    ):
        assert_same(read(*paths), without(SAMPLE, 3), tolerance=5e-3)


def galileo(frame, *numbers, times=1):
    stamps = frame.time.dt.strftime("%Y-%m-%dT%H:%M:%S.000 ") * times
    return "".join(
        stamp + "".join(f"{n:12.5f}" for n in row) + "\n"
        for stamp, row in zip(stamps, np.column_stack(numbers), strict=True)
    )


def test_galileos_tables_need_no_label(tmp_path):
    frame = far_orbit("ganymede")
    position, field = frame.iloc[:, 1:4].to_numpy(), frame.iloc[:, 4:].to_numpy()
    text = galileo(frame, field, np.linalg.norm(field, axis=1), position / 2_631.2)
    for path, planet in (("ORB02_GAN_GPHIO.TAB", None), ("flyby.txt", "ganymede")):
        np.testing.assert_allclose(
            read(write(tmp_path / path, text), planet=planet).values, frame.iloc[:, 1:], atol=0.05
        )
    with pytest.raises(InputError, match="IPHIO"):
        read(write(tmp_path / "ORB24_IO_IPHIO.TAB", text), planet="ganymede")


def test_spherical_components_in_a_turning_frame_become_cartesian(tmp_path):
    frame, count = far_orbit("jupiter", 200), np.arange(200)
    east = -count * 120 / 35_729.7 * 360 % 360  # a place that is fixed among the stars
    outward = 1 + np.random.default_rng(0).random(200)
    numbers = outward, 0 * count + 0.5, 0 * count, np.hypot(outward, 0.5), 0 * count + 100, 0 * count, east, 360 - east
    values = read(write(tmp_path / "ORB03_SYS3.TAB", galileo(frame, *numbers, times=2))).values.astype(float)
    position = values[:, :3] / np.linalg.norm(values[:, :3], axis=1, keepdims=True)
    assert np.ptp(position, axis=0).max() < 0.01
    np.testing.assert_allclose((position * values[:, 3:]).sum(axis=1), outward, atol=1e-3)
    np.testing.assert_allclose(values[:, 5] - outward * position[:, 2], -0.5, atol=0.01)


def variable(name, *entries):
    return (
        f"START_VARIABLE = {name}\n  ! a remark\n"
        + "".join(f"  {entry}\n" for entry in entries)
        + f"END_VARIABLE = {name}\n"
    )


CEF = (
    'INCLUDE = "ABSENT.ceh"\n'
    + variable("time_tags__C1_CP", "VALUE_TYPE = ISO_TIME", 'UNITS = "s"', "DELTA_PLUS = 0.5", "DELTA_MINUS = 0.5")
    + variable("gain__C1_CP", "SIZES = 2", "DATA = 1, \\\n 2")
    + variable("sc_pos_xyz__C1_CP", "SIZES = 3", 'UNITS = "km"', 'COORDINATE_SYSTEM = "MSM>Mercury Solar Magnetic"')
    + variable("B_vec__C1_CP", "SIZES = 3", 'UNITS = "nT" ! of course', "FILLVAL = 777", 'LABEL_1 = "Bx", "By", "Bz"')
)
RECORDS = rows("%Y-%m-%dT%H:%M:%S.000Z", MSM, HOLED)
BODIES = {
    "a line each": "DATA_UNTIL = EOF\n" + RECORDS,
    "marked": 'END_OF_RECORD_MARKER = "$"\nDATA_UNTIL = "END"\n'
    + RECORDS.replace("\n", " $\n").replace("Z,", "Z,\n ")
    + "! 40\nEND\n",
}


@pytest.mark.parametrize("body", BODIES)
def test_cef(tmp_path, body):
    assert_same(read(write(tmp_path / "a.cef", CEF + BODIES[body])), without(SAMPLE, 3))
    with pytest.raises(InputError, match=r"a.cef, record 40: has \d cells"):
        read(write(tmp_path / "a.cef", CEF + BODIES[body][:-40]))


ELSEWHERE = {
    "THB_L2_*": ("earth", 32_160, ["density", "speed"]),
    "G0_K0_MAG_3015*": ("earth", 172_800, ["x"]),
    "C4_*": ("earth", 59_364, ["x"]),
    "mms1_*": ("earth", 69, ["x"]),
    "ORB07*": ("ganymede", 3_338, ["x"]),
    "ORB08*": ("ganymede", 2_729, ["x"]),
    "JUP_*": ("jupiter", 2_893_800, ["x"]),
    "cassini_*": ("saturn", 441_660, ["x"]),
}


@pytest.mark.parametrize("files", ELSEWHERE)
def test_real_files_of_other_missions_need_no_flag(real_data, files):
    planet, seconds, channels = ELSEWHERE[files]
    with reading_of(*(real_data.parent / "elsewhere").glob(files), fit_tick=True) as recording:
        assert recording.planet.name == planet and recording.has_position == ("x" in channels)
        assert set(channels) <= set(recording.channels)
        assert recording.measured_ticks() * recording.planet.tick == pytest.approx(seconds, rel=0.01)


def test_a_real_files_gsm_becomes_its_own_gse(real_data):
    (path,) = (real_data.parent / "elsewhere").glob("mms1_*")
    in_gsm = {"field": "mms1_fgm_b_gsm_brst_l2", "position": "mms1_fgm_r_gsm_brst_l2"}
    own, turned = (freddie.load_measurements(path, column=column)[:, 1:7].to_numpy() for column in ({}, in_gsm))
    np.testing.assert_allclose(turned[:, :3], own[:, :3], atol=100)
    np.testing.assert_allclose(turned[:, 3:], own[:, 3:], atol=0.2)
