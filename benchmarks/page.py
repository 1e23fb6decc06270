"""The size of a whole mission's page, and the processor time to make it.

    python benchmarks/page.py LIST MEASUREMENTS

The page has every crossing of the list. Its field is the measurements' own around their crossings, repeated without
end, since that packs worst. Reading is not counted.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from freddie_core.contracts.progress import silent
from freddie_core.contracts.series import is_measured
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.reading import read_recording
from freddie_core.read_options import ReadOptions
from freddie_core.recording import Recording, Stretch
from freddie_core.reporting.page import Page
from freddie_core.reporting.subjects import entries_of

AROUND, ORBIT = 600, 8 * 3_600  # ticks


class Repeated(Recording):
    def __init__(self, sample: Recording, values: np.ndarray, start: int, stop: int) -> None:
        super().__init__(sample.planet)
        self.channels, self._values, self._span = sample.channels, values, (start, stop)
        self.orbit_files = {(first, first + ORBIT): "" for first in range(start, stop, ORBIT)}

    def spans(self, slack: int = 0) -> list[tuple[int, int]]:
        return [self._span]

    def read_with_rows(self, start: int, stop: int) -> tuple[Stretch, np.ndarray]:
        values = self._values[np.arange(start, stop) % len(self._values)]
        return Stretch(start, values, self.channels), np.ones(len(values), bool)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("measurements", type=Path)
    arguments = parser.parse_args()
    with read_recording(arguments.measurements, ReadOptions()) as sample:
        listed, tick = read_catalogue(arguments.list, sample.planet), sample.planet.tick
        spans = [(int(c.start / tick) - AROUND, int(c.stop / tick) + AROUND) for c in listed.crossings]
        (first, _), (_, last) = sample.spans()[0], sample.spans()[-1]
        values = np.concatenate([sample.read(*span).values for span in spans if first < span[0] < last])
    values[:, :3] = np.nan  # a track that jumps about has no orbits
    mission = Repeated(sample, values[is_measured(values)], spans[0][0], spans[-1][1])
    began = time.process_time()
    html = Page("A mission", sample.planet, entries=entries_of(listed), recording=mission).html(silent)
    print(f"{len(spans):,} crossings: {len(html.encode()) / 1e6:.0f} MB in {time.process_time() - began:.0f} s")


if __name__ == "__main__":
    main()
