"""The time and memory of `predict`, start-up and all, beside those of another version.

    python benchmarks/speed.py ORBITS_FOLDER [--against "/other/venv/bin/freddie"] [--orbits 200] [--repeats 3]

The two take turns, and each figure is the least of its repeats. Run nothing else meanwhile.
"""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

import numpy as np

from timing import FREDDIE, cost_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=shlex.split, help="The command of another version.")
    parser.add_argument("--orbits", type=int, nargs="+", default=[200, 3])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("*.csv"))
    versions = {"this": FREDDIE} | ({"the other": arguments.against} if arguments.against else {})
    print("| orbits | version | seconds | processor seconds | peak private MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FREDDIE_HOME"] = scratch
        for orbits in arguments.orbits:
            costs = [
                [
                    cost_of(*command, "predict", *files[:orbits], "--out", Path(scratch, f"{name}.csv"))
                    for name, command in versions.items()
                ]
                for _ in range(arguments.repeats)
            ]
            rows = dict(zip(versions, np.min(costs, axis=0), strict=True))
            rows |= {"ratio": rows["this"] / rows["the other"]} if arguments.against else {}
            for name, figures in rows.items():
                print(f"| {orbits} | {name} | {' | '.join(f'{one:.3g}' for one in figures)} |", flush=True)


if __name__ == "__main__":
    main()
