from pathlib import Path

import pytest


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """The flags that load the faulty architectures, whose marks land in `tmp_path`."""
    monkeypatch.setenv("FAULTS", str(tmp_path))
    return "--plugin", Path(__file__).with_name("faulty_plugin.py")
