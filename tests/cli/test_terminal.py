import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
import torch

from freddie_core import __version__

pty = pytest.importorskip("pty")


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {
        "PATH": os.defpath,
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "TERM": "xterm-256color",
        "FREDDIE_HOME": os.environ["FREDDIE_HOME"],
        **variables,
    }
    command = [sys.executable, "-m", "freddie_cli", *map(str, arguments)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # the terminal closes with the command
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_a_terminal_shows_progress_unless_it_is_switched_off():
    arguments = "prepare", "--dataset", "simulated", "--orbits", 3
    assert "%|" in on_a_terminal(*arguments)
    assert "%|" not in on_a_terminal(*arguments, TQDM_DISABLE="1")


def test_a_narrow_terminal_folds_tables_and_cuts_nothing_off():
    lines = re.sub(r"\x1b\[[0-9;]*m", "", on_a_terminal("plugins", COLUMNS="50")).splitlines()
    assert max(map(len, lines)) <= 50 and not any("…" in line for line in lines)


def test_a_pipe_gets_plain_text_and_may_close_early(freddie):
    assert "\x1b" not in freddie("plugins").out
    command = [sys.executable, "-m", "freddie_cli", "plugins"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("search --arch mlp,tr", ["mlp,transformer"]),
        ("al --acquisition entr", ["entropy", "entropy-labelled"]),
        ("al --schedule q", ["quarter"]),
        ("prepare --dataset m", ["messenger"]),
    ],
)
def test_completion_knows_the_plugins_names(freddie, monkeypatch, typed, offered):
    for name, value in {
        "_FREDDIE_COMPLETE": "complete_bash",
        "COMP_WORDS": f"freddie {typed}",
        "COMP_CWORD": "3",
    }.items():
        monkeypatch.setenv(name, value)
    assert freddie().out.split() == offered


@pytest.mark.skipif(torch.version.cuda is not None, reason="needs torch's CPU build")
@pytest.mark.parametrize("flags", [["train", "--device", "cuda"], ["search", "--gpus-per-trial", 0.5]])
def test_a_torch_without_cuda_is_named_at_the_start(freddie, workspace, flags):
    assert "a build without CUDA" in freddie(*flags).refusal and not workspace.exists()


def test_version(freddie):
    assert freddie("--version").out == f"freddie {__version__}\n"
