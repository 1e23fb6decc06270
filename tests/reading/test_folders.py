import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import pytest

from exports import save
from freddie_core import InputError
from freddie_core.contracts import Series
from freddie_core.io import sources
from helpers import HEADER, as_text, assert_same, orbit_table, part, pds_text, read, reading_of, rows_of, write

WHOLE = part(0, 90)
FILES = {
    "deep/late.csv": as_text([HEADER, *rows_of(part(59, 90))]).encode(),
    "early.csv.gz": gzip.compress(as_text([HEADER, *rows_of(part(0, 60))]).encode()),
    "notes.txt": b"not a table",
    "label.xml": b"<label/>",
    "__MACOSX/._early.csv": b"\0\5",
}


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif path.suffix == ".gz":
        with tarfile.open(path, "w:gz") as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(f"./{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    else:
        for name, data in files.items():
            write(path / name, data)
    return path


@pytest.mark.parametrize("name", ["folder", "data.zip", "data.tar.gz"])
def test_tables_are_read_in_place_and_notes_are_skipped(tmp_path, name):
    path = pack(tmp_path / name, FILES)
    before = set(tmp_path.rglob("*"))
    assert_same(read(path), WHOLE)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["data.zip", "data.tar.gz"])
def test_a_truncated_archive_is_named(tmp_path, name):
    path = pack(tmp_path / name, FILES)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        read(path)


@pytest.mark.parametrize("name", ["data.zip", "data.tar.gz", "data.csv.gz"])
def test_what_expands_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED", 2**16)
    huge = as_text([HEADER, *rows_of(part(0, 1)) * 50_000]).encode()
    path = write(tmp_path / name, gzip.compress(huge)) if ".csv" in name else pack(tmp_path / name, {"a.csv": huge})
    with pytest.raises(InputError, match="expands past the limit"):
        read(path)


def test_one_bad_file_is_skipped_whole_unless_strict(tmp_path):
    pack(tmp_path, {**FILES, "bad.csv": as_text([HEADER, *rows_of(part(200, 260))])[:-30]})
    with reading_of(tmp_path, strict=False) as reading:
        assert reading.files == 2
        assert [message.split(":")[0] for message in reading.skipped] == [f"{tmp_path / 'bad.csv'}, line 61"]
    assert_same(read(tmp_path, strict=False), WHOLE)
    with pytest.raises(InputError, match=r"bad\.csv"):
        read(tmp_path, strict=True)


def test_a_folder_that_links_to_itself_is_read_once(tmp_path):
    pack(tmp_path, FILES)
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    with reading_of(tmp_path, tmp_path / "deep") as reading:
        assert reading.files == 2


def test_the_best_table_of_a_day_is_used(tmp_path):
    best = part(0, 90, columns=9)
    stale = Series(best.time, best.values + 1)
    write(tmp_path / "MAGMSOSCIAVG13108_01_V08.TAB", pds_text(best.time, best.values))
    write(tmp_path / "MAGMSOSCIAVG13108_01_V07.TAB", pds_text(stale.time, stale.values))
    write(tmp_path / "MAGMSOSCIAVG13108_05_V08.TAB", pds_text(stale.time[::5], stale.values[::5]))
    write(tmp_path / "MAGMSOSCIAVG13108_01_V08.LBL", "PDS_VERSION_ID = PDS3")
    assert_same(read(*tmp_path.iterdir()), best)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("MAGMBFSCIAVG13108_01_V08.TAB", "MBF frame"),
        ("MAGRTNSCI13108_V08.TAB", "RTN frame"),
        ("MAGSC_SCI13108_V08.TAB", "SC frame"),
        ("mag_der_sc_ob_a001_scf_00000_20210807.tab", "SCF frame"),
    ],
)
def test_other_frames_are_refused_by_name(tmp_path, name, cause):
    write(tmp_path / name, pds_text(WHOLE.time, WHOLE.values))
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, strict=False)


def test_txt_files_in_a_folder_are_read_unless_they_are_notes(tmp_path):
    save(tmp_path / "a.csv", part(0, 40))
    save(tmp_path / "b.txt", part(40, 80))
    write(tmp_path / "notes.txt", "The columns are X_MSO Y_MSO Z_MSO and more.\n")
    assert_same(read(tmp_path), part(0, 80))


@pytest.mark.parametrize(("right", "wrong", "cause"), [("\n2", "\nx2", "not a date"), ("BZ_MSO", "other", "missing")])
def test_a_faulty_txt_table_is_not_taken_for_a_note(freddie, tmp_path, right, wrong, cause):
    save(tmp_path / "in" / "a.csv", part(0, 400))
    write(tmp_path / "in" / "b.txt", orbit_table(part(400, 800)).write_csv().replace(right, wrong, 1))
    for path in (tmp_path / "in", shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "in")):
        result = freddie("prepare", path, "--strict")
        assert result.status == 2 and "b.txt" in result.err and cause in result.err


def test_every_file_in_a_folder_is_read_or_counted(tmp_path):
    for number, (name, packed) in enumerate(
        {"a.csv.bz2": bz2.compress, "b.txt.xz": lzma.compress, "c.out": bytes, "d": bytes}.items()
    ):
        write(tmp_path / name, packed(orbit_table(part(40 * number, 40 * number + 40)).write_csv().encode()))
    pack(tmp_path, {"README": b"What these are", "plot.png": b"\x89PNG\0", "e.mat": b"MATLAB\0\1"})
    with reading_of(tmp_path, strict=False) as recording:
        assert (recording.files, len(recording.passed_over), recording.measured_ticks()) == (4, 2, 160)
        assert [message.split(":")[0] for message in recording.skipped] == [str(tmp_path / "e.mat")]


def test_inspect_shows_a_shipped_model_by_its_name_with_no_raw_dictionary(freddie):
    shown = freddie("inspect", "general")
    assert shown.status == 0 and "framing: window" in shown.out and "{" not in shown.out
