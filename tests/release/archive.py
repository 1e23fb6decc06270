"""The files that each release wrote. In their JSON a placeholder stands for the folder that holds them."""

import json
import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
PLACEHOLDER = "@FOLDER@"


def replace_in_json(folder, old, new):
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@dataclass(frozen=True)
class Release:
    commit: str

    @property
    def fixtures(self):
        return FIXTURES / self.commit

    @cached_property
    def expected(self):
        return json.loads((self.fixtures / "expected.json").read_text("utf-8"))

    def unpack(self, folder):
        """The workspace lands in `work`."""
        with tarfile.open(self.fixtures / "written.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        replace_in_json(folder, PLACEHOLDER, folder.as_posix())
        return folder

    def run_name(self, name, kind="unfinished"):
        return self.expected[kind][name]

    def run_folder(self, name, kind="unfinished"):
        return Path("work", "runs", self.run_name(name, kind)).absolute()


FIRST, LATEST = RELEASES = Release("97ad034"), Release("766352e")
