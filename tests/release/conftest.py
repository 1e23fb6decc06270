import pytest

from release.archive import RELEASES


@pytest.fixture(params=RELEASES, ids=lambda release: release.commit)
def release(request, tmp_path, monkeypatch):
    """With a new copy of what it wrote as the current folder and the workspace."""
    monkeypatch.chdir(request.param.unpack(tmp_path))
    monkeypatch.setenv("FREDDIE_HOME", str(tmp_path / "work"))
    return request.param
