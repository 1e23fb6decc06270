"""The folder where work lands."""

import os
import tempfile
import time
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("FREDDIE_HOME") or "freddie-work").expanduser().absolute()


def default_store() -> Path:
    return home() / "store.h5"


def new_run_folder(kind: str) -> Path:
    """A folder that no other command shares, even one started in the same second."""
    runs = home() / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-", dir=runs))
    folder.chmod(runs.stat().st_mode)
    return folder
