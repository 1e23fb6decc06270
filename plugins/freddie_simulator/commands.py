"""`freddie simulate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from freddie_core.contracts import Terminal


def simulate_command(terminal: "Terminal") -> Callable[..., None]:
    def simulate(
        folder: Annotated[Path, typer.Argument(help="Gets orbits/ and simulated-regions.csv.")],
        orbits: Annotated[int, typer.Option(min=1, max=9_999, help="How many.")] = 6,
        seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same orbits.")] = 0,
    ) -> None:
        """Write simulated orbit files and their true regions, to try freddie on."""
        from freddie_simulator.export import write_orbits
        from freddie_simulator.orbits import mission

        with terminal.progress() as progress:
            regions = write_orbits(list(mission(orbits, seed)), folder, progress)
        terminal.say(f"{orbits} simulated orbits are in {folder / 'orbits'}, and their regions in {regions}")

    return simulate
