"""A kill or a full disk, in a real process."""

import shutil
import subprocess
import sys

import pytest

from freddie_core.outputs import output_files
from helpers import write

resource = pytest.importorskip("resource")

KILLED_WHILE_WRITING = "import os; os.fsync = lambda file: os.kill(os.getpid(), 9)"
DISK_FULL_AT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


def run_after(prelude, *arguments):
    code = f"import sys; sys.dont_write_bytecode = True; {prelude}; from freddie_cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def earlier_output(command, store, folder):
    out = write(folder / "out" / "result.csv", "start,stop,boundary,direction\n")
    return shutil.copyfile(store.path, out) if command == "prepare" else out


def arguments_for(command, orbit_files, out):
    extra = {"prepare": ["--labels", orbit_files[1]], "predict": ["--probabilities", out.with_name("seconds.csv")]}
    return [command, min(orbit_files[0].iterdir()), "--out", out, *extra[command]]


@pytest.mark.parametrize(("command", "room"), [("prepare", 100), ("prepare", 500_000), ("predict", 500_000)])
def test_a_full_disk_leaves_the_earlier_output_and_nothing_else(orbit_files, store, tmp_path, command, room):
    out = earlier_output(command, store, tmp_path)
    before = out.read_bytes()
    result = run_after(DISK_FULL_AT.format(room), *arguments_for(command, orbit_files, out))
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1, result.stderr
    assert "cannot be written" in result.stderr
    assert [path.read_bytes() == before for path in out.parent.iterdir()] == [True]


@pytest.mark.parametrize("command", ["prepare", "predict"])
def test_a_kill_leaves_the_earlier_output_and_the_next_run_clears_up(freddie, orbit_files, store, tmp_path, command):
    out = earlier_output(command, store, tmp_path)
    before = out.read_bytes()
    arguments = arguments_for(command, orbit_files, out)
    assert run_after(KILLED_WHILE_WRITING, *arguments).returncode == -9
    assert out.read_bytes() == before and list(out.parent.glob(".*.part"))
    assert freddie(*arguments).status == 0
    assert not list(out.parent.glob(".*"))


def test_no_output_is_replaced_until_all_are_written(tmp_path):
    first = write(tmp_path / "first", "earlier")
    with pytest.raises(KeyboardInterrupt), output_files([first, tmp_path / "second"]) as parts:
        parts[first].write_text("later")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
