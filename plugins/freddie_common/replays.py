"""Windows that read the store in another order."""

from bisect import bisect_left, bisect_right
from operator import neg
from typing import Annotated

import numpy as np
from pydantic import Field

from freddie_core.contracts import UNKNOWN, Augmentation, Draw, Option, Range, Region, Replay, runs, true_runs

_STRETCH = 0.35  # log of the largest change of speed
_EXTRA_PASSAGE_SHARE = 0.4
_CATCHING_UP = 6  # times its delay, that the field takes to be in step with the position again
_GAP_SHARE = 0.2
_CUT_SHARE = 0.15  # at either end; without these a model takes the end of the data for a sign of a crossing
_MOST_SQUEEZED = 6
_HIDING_SHARE, _SIEVE_SHARE, _FRAGMENT_SHARE = 0.08, 0.06, 0.04
_LONGEST_CROSSING = 6_000
# Between two crossings of a boundary, a stay shorter than the first makes them one, as the published lists have it.
# Only one that is longer than the second surely parts them.
_SHORT_STAY, _LONG_STAY = {Region.SK: 1_500, Region.MP: 300}, {Region.SK: 3_500, Region.MP: 1_000}
_ROOM = {Region.IMF: 1_500, Region.MSh: 700, Region.MSp: 300}  # ticks from a crossing in which the field is much alike
Share = Annotated[float, Field(ge=0, le=1)]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return int(low * (high / low) ** rng.random())


def replayed(draw: Draw, rng: np.random.Generator) -> Replay:
    """Windows played faster, slower or backwards, some with extra passages, a gap, or an end cut off."""
    replay = _played(draw, np.exp(rng.uniform(-_STRETCH, _STRETCH, len(draw.first))), rng)
    return _with_gaps(replay, draw.framing.window, rng)


def roamed(draw: Draw, rng: np.random.Generator, squeezed: float, grazing: float, hovering: float) -> Replay:
    """The same, and what one mission's clean orbits lack: other paces, other tracks, and holes where they hurt."""
    count = len(draw.first)
    fast = rng.random(count) < squeezed
    pace = np.where(fast, rng.uniform(0, np.log(_MOST_SQUEEZED), count), rng.uniform(-_STRETCH, _STRETCH, count))
    replay = _played(draw, np.exp(pace), rng)
    for index, (track, hole) in enumerate(rng.random((count, 2)).tolist()):
        window = Replay(*(part[index] for part in replay))
        if draw.inward[index] and track < grazing + hovering:
            (_turn_back if track < grazing else _hover)(window, draw[index : index + 1], rng)
        _join_crossings(window.labels)
        if hole < _HIDING_SHARE:
            _hide_a_crossing(window, rng)
        elif hole < _HIDING_SHARE + _SIEVE_SHARE:
            _sieve(window, rng)
        elif hole > 1 - _FRAGMENT_SHARE:
            _keep_a_fragment(window, rng)
    return _with_gaps(replay, draw.framing.window, rng)


def _played(draw: Draw, speeds: np.ndarray, rng: np.random.Generator) -> Replay:
    """At these speeds, forth or back. All its parts cover the span."""
    count, span = len(draw.first), draw.framing.span
    speed = (speeds * rng.choice([-1, 1], count)).astype(np.float32)[:, None]
    since_middle = np.arange(-(span // 2), span - span // 2, dtype=np.float32) * speed
    rows = np.rint(since_middle, out=since_middle).astype(np.int64)
    rows += draw.first[:, None] + span // 2
    replay = Replay(rows, rows.copy(), np.zeros(rows.shape, bool), draw.stored_labels.take(rows, mode="clip"))
    if (astray := np.flatnonzero(~draw.inside(rows[:, [0, -1]]).all(1))).size:
        replay.missing[astray] = ~draw[astray].inside(rows[astray])
    if (chosen := np.flatnonzero((draw.inward != 0) & (rng.random(count) < _EXTRA_PASSAGE_SHARE))).size:
        _add_passages(replay, draw, chosen, rng)
    return replay


def _with_gaps(replay: Replay, window: int, rng: np.random.Generator) -> Replay:
    count, missing = len(replay.labels), replay.missing
    for index in np.flatnonzero(rng.random(count) < _GAP_SHARE):
        length = _log_uniform(rng, window / 500 + 1, window / 2)
        start = rng.integers(window - length)
        missing[index, start : start + length] = True
    first, last = np.sort(rng.integers(window, size=(2, count)), axis=0)
    early, late = rng.random((2, count)) < _CUT_SHARE
    for index in np.flatnonzero(early):
        missing[index, : first[index]] = True
    for index in np.flatnonzero(late):
        missing[index, last[index] + 1 :] = True
    replay.labels[missing] = UNKNOWN
    return Replay(replay.position_rows[:, :window], replay.field_rows[:, :window], missing[:, :window], replay.labels)


def _add_passages(replay: Replay, draw: Draw, chosen: np.ndarray, rng: np.random.Generator) -> None:
    """Let the boundary sweep over the spacecraft twice more, by playing the field at an edge forth and back.

    The crossing then reaches to the new outermost passage, which is how the lists define it.
    """
    crossings = draw.labels(draw.edge[:, None])[chosen, 0]
    depths = np.exp(rng.uniform(np.log(10), np.log(90), len(chosen)))
    pauses = np.exp(rng.uniform(np.log(12), np.log(np.where(crossings == Region.SK.value, 1_000, 300))))
    for index, crossing, depth, pause in zip(chosen.tolist(), crossings, depths.tolist(), pauses.tolist(), strict=True):
        inward, delay = int(draw.inward[index]), 2 * (pause + depth)
        edge = int(draw.edge[index])
        ticks = _ticks_between(replay.position_rows[index], edge, edge - inward * int(_CATCHING_UP * delay))
        outside, rows = (edge - replay.position_rows[index, ticks]) * inward, replay.field_rows[index, ticks]
        # The field turns back at `pause`. Farther out it catches up again, so that it stays true to the position.
        lag = np.interp(outside, [pause, delay - depth, delay, _CATCHING_UP * delay], [0, delay, delay, 0])
        rows += inward * np.rint(lag).astype(np.int64)
        labels = draw.stored_labels.take(rows, mode="clip")
        labels[(outside <= int(delay)) & (labels != UNKNOWN)] = crossing
        labels[replay.labels[index, ticks] == UNKNOWN] = UNKNOWN
        replay.labels[index, ticks] = labels
        replay.missing[index, ticks] |= (rows < draw.low[index]) | (rows >= draw.high[index])


def _ticks_between(rows: np.ndarray, one: int, other: int) -> slice:
    """Of `rows` that only rise or only fall, those from one row to the other."""
    low, high = sorted((one, other))
    if rows[0] <= rows[-1]:
        return slice(bisect_left(rows, low), bisect_right(rows, high))
    return slice(bisect_left(rows, -high, key=neg), bisect_right(rows, -low, key=neg))


def _labels_along(draw: Draw, first: int, step: int, ticks: int) -> tuple[int, int]:
    """The label at a row, and for how many of the next `ticks` in that direction it holds."""
    labels = draw.labels(first + step * np.arange(ticks)[None])[0]
    return int(labels[0]), int(np.argmax(labels != labels[0])) or ticks


def _follow(window: Replay, draw: Draw, field_depth: np.ndarray, position_depth: np.ndarray) -> None:
    """Read the rows at these depths beyond the drawn edge."""
    edge, inward = int(draw.edge[0]), int(draw.inward[0])
    window.field_rows[:] = edge + inward * np.rint(field_depth).astype(np.int64)
    window.position_rows[:] = edge + inward * np.rint(position_depth).astype(np.int64)
    window.labels[:] = draw.labels(window.field_rows[None])[0]
    window.missing[:] = ~(draw.inside(window.field_rows[None]) & draw.inside(window.position_rows[None]))[0]


def _join_crossings(labels: np.ndarray) -> None:
    starts, stops, order = (part.tolist() for part in runs(labels))
    for before, start, stop, after in zip(order, starts[1:], stops[1:], order[2:], strict=False):
        if before == after and stop - start < _LONG_STAY.get(before, 0) and labels[start] != UNKNOWN:
            labels[start:stop] = before if stop - start < _SHORT_STAY[before] else UNKNOWN


def _turn_back(window: Replay, draw: Draw, rng: np.random.Generator) -> None:
    """Splice a real approach to its own reverse: short of the boundary, within the crossing (a graze), or beyond it."""
    length = _labels_along(draw, int(draw.edge[0]), int(draw.inward[0]), _LONGEST_CROSSING)[1]
    ticks, kind = len(window.labels), rng.random()
    if kind < 0.2:
        depth = -_log_uniform(rng, 60, 900)
    elif kind < 0.75:
        depth = int(min(length, 700) * rng.uniform(0.5, 1)) + _log_uniform(rng, 15, 70)
    else:
        depth = length + _log_uniform(rng, 300, 2_000)
    since = np.arange(ticks) - rng.integers(ticks // 8, ticks - ticks // 8)
    away = np.abs(since) * np.where(since < 0, *np.exp(rng.uniform(-_STRETCH, _STRETCH, 2)))
    rounding = rng.uniform(100, 600)
    _follow(window, draw, depth - away, depth - np.hypot(away, rounding) + rounding)


def _hover(window: Replay, draw: Draw, rng: np.random.Generator) -> None:
    """A slow spacecraft, over which the boundary sweeps now and then: the real field on either side, in turn."""
    edge, inward, ticks = int(draw.edge[0]), int(draw.inward[0]), len(window.labels)
    length = _labels_along(draw, edge, inward, _LONGEST_CROSSING)[1]
    shores = [_labels_along(draw, edge + inward * depth, way * inward, 1_500) for depth, way in ((-1, -1), (length, 1))]
    if any(label not in _ROOM or room < 50 for label, room in shores):
        return
    rooms = [min(room, _ROOM[Region(label)]) - 1 for label, room in shores]
    usual_stays = [_log_uniform(rng, 40, 4_000) for _ in shores]
    parts, far, total = [], int(rng.integers(2)), 0
    while total < ticks:
        stay = np.arange(int(usual_stays[far] * np.exp(rng.normal())) + 6)
        folded = np.minimum(stay, stay[::-1]) % (2 * rooms[far])
        away = np.minimum(folded, 2 * rooms[far] - folded)
        # Most leave out all of the crossing but one end, and so are a single passage.
        kept = min(length, 400 if rng.random() < 0.25 else int(rng.integers(6, 25)))
        through = np.arange(kept) + (length - kept) * rng.integers(2)
        parts += [length + away, through[::-1]] if far else [-1 - away, through]
        far, total = 1 - far, total + len(stay) + kept
    first, last = rng.uniform(-rooms[0] / 2, length + rooms[1] / 2, 2)
    _follow(window, draw, np.concatenate(parts)[:ticks], np.linspace(first, last, ticks))


def _crossings(window: Replay) -> list[tuple[int, int]]:
    return true_runs((window.labels == Region.SK.value) | (window.labels == Region.MP.value))


def _hide_a_crossing(window: Replay, rng: np.random.Generator) -> None:
    """The whole of it, or one edge. Or, so that a hole is no sign of a crossing, the time beside it."""
    if not (spans := _crossings(window)):
        return
    (start, stop), kind = spans[rng.integers(len(spans))], rng.random()
    if kind >= 0.65:
        start = stop = rng.choice([start, stop]) + (kind > 0.85) * rng.integers(-600, 600)
    window.missing[max(start - _log_uniform(rng, 10, 300), 0) : max(stop + _log_uniform(rng, 10, 300), 0)] = True


def _sieve(window: Replay, rng: np.random.Generator) -> None:
    """Short holes again and again, or scraps between long ones."""
    if rng.random() < 0.5:
        lost = _log_uniform(rng, 11, 120)
        kept = int(lost * rng.uniform(1.5, 11))
    else:
        lost, kept = _log_uniform(rng, 300, 3_000), _log_uniform(rng, 30, 300)
    window.missing[(np.arange(len(window.missing)) + rng.integers(lost + kept)) % (lost + kept) < lost] = True


def _keep_a_fragment(window: Replay, rng: np.random.Generator) -> None:
    """A short file, which is more often than not cut around an edge."""
    edges = np.ravel(_crossings(window))
    middle = rng.choice(edges) if len(edges) and rng.random() < 0.6 else rng.integers(len(window.labels))
    window.missing[: max(middle - _log_uniform(rng, 30, 1_000), 0)] = True
    window.missing[middle + _log_uniform(rng, 30, 1_000) :] = True


REPLAYS = (
    Augmentation(
        name="replay", summary="Faster, slower or backwards; extra passages and gaps", replay=replayed, default=True
    ),
    Augmentation(
        name="roam",
        summary="As replay, and squeezed in time, grazing or hovering at a boundary, with holes over crossings",
        replay=roamed,
        options={
            "squeezed": Option(Share, 0.08, Range(0, 0.4)),
            "grazing": Option(Share, 0.07, Range(0, 0.3)),
            "hovering": Option(Share, 0.08, Range(0, 0.3)),
        },
    ),
)
