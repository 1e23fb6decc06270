"""An output replaces only what freddie wrote and nobody has changed."""

import h5py
import polars as pl
import pytest

from freddie_core import InputError, predict, registry
from freddie_core.outputs import check_outputs, output_file, whole_file
from helpers import orbit_table, part, write

MEASURED = "DATE,X_MSO,Y_MSO,Z_MSO,BX_MSO,BY_MSO,BZ_MSO\n"
CATALOGUE = "start,stop,boundary,direction,confidence\n"


@pytest.mark.parametrize("way", ["itself", "dots", "symlink", "hard link", "linked folder"])
@pytest.mark.parametrize("given", ["data/deep/a.csv", "data", "links"])
def test_an_input_is_found_however_it_is_reached(tmp_path, way, given):
    file = write(tmp_path / "data" / "deep" / "a.csv", MEASURED)
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "b.csv").symlink_to(file)
    (tmp_path / "symlink").symlink_to(file)
    (tmp_path / "hard link").hardlink_to(file)
    (tmp_path / "other").symlink_to(file.parent)
    names = {"itself": file, "dots": "links/../data/deep/a.csv", "linked folder": "other/a.csv"}
    for arguments in ({"inputs": [tmp_path / given]}, {"measurements": [None, pl.DataFrame(), str(tmp_path / given)]}):
        with pytest.raises(InputError, match="already reads that file"):
            check_outputs([tmp_path / names.get(way, way)], **arguments)


def test_an_earlier_result_is_replaced_only_where_it_is_not_read(tmp_path):
    earlier, seconds = write(tmp_path / "crossings.csv", CATALOGUE), tmp_path / "seconds.parquet"
    pl.DataFrame({"time": [0], "IMF": [1.0], "SK": [0.0]}).write_parquet(seconds)
    check_outputs([earlier, seconds, tmp_path / "new.csv"], measurements=[tmp_path])
    assert sorted(tmp_path.iterdir()) == [earlier, seconds]
    for arguments in ({"inputs": [tmp_path]}, {"measurements": [earlier]}):
        with pytest.raises(InputError, match="already reads"):
            check_outputs([earlier], **arguments)


def test_paths_that_cannot_be_outputs(tmp_path):
    archive, locked = write(tmp_path / "a.zip", "zip"), write(tmp_path / "locked.csv", CATALOGUE)
    locked.chmod(0o444)
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    causes = {"a.zip/a.csv": "already reads", "locked.csv": "read-only", "loop": "links", "loop/a.csv": "links"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            check_outputs([tmp_path / name], [archive, tmp_path / "loop" / "b"])
    with pytest.raises(InputError, match="already writes"):
        check_outputs([tmp_path / "b.csv", tmp_path / "." / "b.csv"])
    with pytest.raises(InputError, match="read-only"), whole_file(locked):
        pass


def test_a_model_or_store_replaces_only_its_like(tmp_path):
    model, store, other = tmp_path / "m.pt", tmp_path / "s", tmp_path / "other.h5"
    model.write_bytes(registry.models.get(None).path.read_bytes()[:5_000])
    for path, name in ((store, "freddie-store"), (other, "somebody else's")):
        with h5py.File(path, "w") as file:
            file.attrs["format"] = name
    notes, empty = write(tmp_path / "notes.csv", "notes"), write(tmp_path / "empty", "")
    for kind, like, unlike in (("model", model, store), ("store", store, model)):
        check_outputs([like, empty], kind=kind)
        with pytest.raises(InputError, match=f"is a freddie {kind}"):
            check_outputs([like])
        for path in (unlike, notes, other):
            with pytest.raises(InputError, match=f"is not a freddie {kind}"):
                check_outputs([path], kind=kind)


def test_a_glob_after_out_does_not_turn_a_measurement_into_a_catalogue(freddie, tmp_path):
    files = [write(tmp_path / f"{n}.csv", orbit_table(part(900 * n, 900 * n + 900)).write_csv()) for n in range(2)]
    before = files[0].read_bytes()
    assert "0.csv: exists and is not as freddie wrote it" in freddie("predict", "--out", *files).refusal
    assert files[0].read_bytes() == before


def test_a_catalogue_that_was_corrected_by_hand_is_kept(tmp_path, caplog):
    data, out = write(tmp_path / "a.csv", orbit_table(part(0, 900)).write_csv()), tmp_path / "out" / "crossings.csv"
    for _ in range(2):
        predict(data, out=out)
    assert list(out.parent.iterdir()) == [out]
    corrected = write(out, out.read_text() + "2013-04-18T05:00:00,2013-04-18T05:01:00,SK,in\n").read_text()
    predict(data, out=out)
    (kept,) = out.parent.glob("crossings-before-*.csv")
    assert kept.read_text() == corrected != out.read_text() and kept.name in caplog.text
    with pytest.raises(InputError, match="not as freddie wrote it"):
        predict(data, out=write(out, corrected.replace(",", ";")))


def test_an_output_replaces_its_own_kind_whatever_it_looks_like_and_keeps_any_other(tmp_path):
    def written(text, kind):
        with output_file(tmp_path / "out" / "a.csv", kind) as file:
            file.write_text(text)
        return sorted(path.read_text() for path in (tmp_path / "out").iterdir())

    assert written("decided", "review") == ["decided"]
    check_outputs([tmp_path / "out" / "a.csv"], kind="review")
    assert written("decided again", "review") == ["decided again"]
    assert written("predicted", "result") == ["decided again", "predicted"]
