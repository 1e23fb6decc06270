"""Plugins written for the releases load and run. They get processes of their own, since none can be unloaded."""

import subprocess
import sys

import pytest

from processes import Watched
from release.archive import FIRST, FIXTURES


def test_the_example_passes_the_contract_tests():
    checks = "check_dataset('toy'); check_architecture('shallow'); check_acquisition('longest'); check_schedule('root')"
    script = f"import sys; from freddie_core.testing import *; load_plugin(sys.argv[1]); {checks}"
    subprocess.run([sys.executable, "-c", script, FIXTURES / "freddie_example.py"], check=True)


@pytest.mark.parametrize("release", [FIRST], indirect=True)
def test_an_architecture_a_feature_an_acquisition_and_a_schedule_serve_a_round(release, tmp_path):
    (tmp_path / "own.toml").write_text("features = ['position', 'own-strength']\nbatch_size = 4")
    flags = "--arch shallow --acquisition longest --schedule root --config own.toml --steps 2 --json"
    plugins = "--plugin", FIXTURES / "freddie_example.py", "--plugin", FIXTURES / "feature_plugin.py"
    result = Watched(*plugins, "al", "--oracle", "person", "--data", "partly.h5", *flags.split()).json
    assert [entry["orbits"] for entry in result["runs"][0]["rounds"]] == [1]
    assert len(result["asked"]) == 3
