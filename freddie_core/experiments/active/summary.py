"""Acquisition functions side by side, over their seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats
from scipy.integrate import trapezoid

from freddie_core.evaluation.significance import LEVEL, bonferroni

BASELINE = "random"
SATURATED_WITHIN = 0.01  # of the curve's best macro F1


def summarise(runs: Sequence[Mapping[str, Any]], reach: float) -> list[dict[str, Any]]:
    """A row for each acquisition function. Areas are over the rounds that all runs have."""
    if not runs:
        return []
    common = min(len(run["rounds"]) for run in runs)
    groups: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for run in runs:
        groups[run["acquisition"]].append(run)
    areas = {name: {run["seed"]: _area(run["rounds"][:common]) for run in own} for name, own in groups.items()}
    rows = []
    for name, own in groups.items():
        curve = _curve(own)
        rows.append(
            {
                "acquisition": name,
                "uses_pool_labels": own[0]["uses_pool_labels"],
                "seeds": len(own),
                "curve": curve,
                "area": float(np.mean(list(areas[name].values()))),
                "area_margin": _margin(list(areas[name].values())),
                "orbits_to_reach": _orbits_to_reach(curve, reach),
                "saturation": _saturation(curve),
                "against_random": _paired(areas[name], areas[BASELINE], len(groups) - 1)
                if name != BASELINE and BASELINE in areas
                else None,
            }
        )
    return sorted(rows, key=lambda row: -row["area"])


def _curve(runs: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    points = []
    for rounds in zip(*(run["rounds"] for run in runs), strict=False):
        point = {"orbits": rounds[0]["orbits"], "margin": _margin([entry["macro_f1"] for entry in rounds])}
        for key in ("macro_f1", "years", "worst_orbit_uncertainty", "worst_step_uncertainty"):
            point[key] = None if rounds[0][key] is None else float(np.mean([entry[key] for entry in rounds]))
        points.append(point)
    return points


def _margin(values: Sequence[float]) -> float | None:
    """Half the 95 % interval of the mean."""
    return float(stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * stats.sem(values)) if len(values) > 1 else None


def _area(rounds: Sequence[Mapping[str, Any]]) -> float:
    """Under the learning curve, divided by its width: the mean macro F1 over the numbers of orbits."""
    orbits, scores = ([entry[key] for entry in rounds] for key in ("orbits", "macro_f1"))
    return float(trapezoid(scores, orbits) / (orbits[-1] - orbits[0])) if len(rounds) > 1 else scores[0]


def _orbits_to_reach(curve: Sequence[Mapping[str, Any]], score: float) -> float | None:
    """Where the mean curve first does, on a straight line between rounds."""
    for index, point in enumerate(curve):
        if point["macro_f1"] >= score:
            ends = curve[max(index - 1, 0) : index + 1]
            return float(np.interp(score, [end["macro_f1"] for end in ends], [end["orbits"] for end in ends]))
    return None


def _saturation(curve: Sequence[Mapping[str, Any]]) -> dict[str, float] | None:
    """The first round that is nearly as good as the best, if at least two more follow to show it."""
    best = max(point["macro_f1"] for point in curve)
    near = [point for point in curve[:-2] if point["macro_f1"] >= best - SATURATED_WITHIN]
    return {key: near[0][key] for key in ("orbits", "years")} if near else None


def _paired(own: Mapping[int, float], baseline: Mapping[int, float], comparisons: int) -> dict[str, Any] | None:
    """A t-test on the areas, seed by seed. With five seeds a permutation test could never get below 0.06."""
    gains = [area - baseline[seed] for seed, area in own.items() if seed in baseline]
    if not gains:
        return None
    p = None if len(gains) < 2 else float(stats.ttest_1samp(gains, 0).pvalue) if np.ptp(gains) else 1.0
    corrected = None if p is None else bonferroni(p, comparisons)
    real = corrected is not None and corrected < LEVEL
    return {"gain": float(np.mean(gains)), "margin": _margin(gains), "p": p, "p_corrected": corrected, "real": real}
