"""How right a model is on every kind of real data at hand, through the public functions.

    python benchmarks/accuracy.py STORE DATA [--model NAME] [--split test] [--only goes,ganymede] [--plots FOLDER]

STORE is the prepared thinned orbits, and DATA the folder that holds messenger/, earth/ and elsewhere/. The split is
eval unless you ask for test. Away from Mercury, the true times are model-labelled from plots.
"""

import argparse
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import freddie_core as freddie
from freddie_core.catalogue import NOT_COVERED, Catalogue, Crossing, labels_of
from freddie_core.clock import iso
from freddie_core.evaluation.comparison import passage_agreement
from freddie_core.io.catalogues import read_catalogue
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, merge_spans, true_runs
from freddie_core.scores import OrbitScore, pooled, score_orbit
from freddie_core.store import Store

COLUMNS = [f"{quantity}{axis}_MSO" for quantity in ("", "B") for axis in "XYZ"]
CLUSTER_INTERVALS = Path(__file__).with_name("earth_model_labelled.csv")
CLUSTER_VISITS = [f"2020-01-09T{time}" for time in ("15:56", "16:11", "16:26", "17:15", "17:47")]
THEMIS_SHOCK, THEMIS_MAGNETOPAUSE, THEMIS_INSIDE = (f"2009-07-04T{time}" for time in ("18:12", "23:23", "23:42"))
# Where Bz reverses by over 60 nT on the day side, and holds for five minutes on either side.
GOES_PASSAGES = {
    "15004": [f"1999-09-22T{time}" for time in ("20:09", "21:55", "22:38", "22:48", "23:15")],
    "3015": [f"2001-03-31T{time}" for time in ("00:53", "01:02", "17:15", "18:30")],
    "3526": ["2000-09-17T20:41"],
}
GANYMEDE_CROSSINGS = {
    "ORB01_GAN_GPHIO.TAB.gz": ["1996-06-27T06:18:00"],
    "ORB07_GAN_GPHIO.TAB.gz": ["1997-04-05T07:00:00", "1997-04-05T07:36:50"],
    "ORB08_GAN_GPHIO.TAB": ["1997-05-07T15:52:00", "1997-05-07T16:02:00"],
}
SIMULATED = ("mercury", "venus", "earth", "mars", "jupiter", "saturn", "ganymede")
LONGEST_PLOT = 40 * 86_400  # seconds
SIDES = (Region.IMF, Region.MSh, Region.MSp)


class Row:
    """`text` is a template for the figures."""

    def __init__(self, title: str, text: str, **figures: Any) -> None:
        self.title, self.text, self.figures = title, text.format(**figures), figures


Rows = Iterator[Row]


@dataclass(frozen=True)
class Orbit:
    start: int
    labels: np.ndarray
    time: np.ndarray
    values: np.ndarray
    columns: Sequence[str] = tuple(COLUMNS)

    def table(self) -> pl.DataFrame:
        dates = pl.Series(self.time * 1e3).cast(pl.Int64).cast(pl.Datetime("ms"))
        return pl.DataFrame(self.values, COLUMNS, orient="row").select(*self.columns, DATE=dates)

    def without(self, missing: np.ndarray) -> "Orbit":
        labels = np.where(missing, UNKNOWN, self.labels)
        return replace(self, labels=labels, time=self.time[~missing], values=self.values[~missing])

    def score(self, found: Catalogue) -> OrbitScore:
        return score_orbit(self.start, self.labels, labels_of(found.stays, self.start, self.start + len(self.labels)))


def mirrored(orbit: Orbit) -> Orbit:
    return replace(orbit, values=orbit.values * [1, 1, -1, -1, -1, 1] + [0, 0, 958, 0, 0, 0])


def means(orbit: Orbit, seconds: int) -> Orbit:
    rows = np.flatnonzero(orbit.time[:-seconds] % seconds == 0)[:, None] + np.arange(seconds)
    return replace(orbit, time=orbit.time[rows].mean(1), values=orbit.values[rows].mean(1))


def with_holes(orbit: Orbit) -> Orbit:
    """Ten, of 15 s to 15 minutes."""
    rng, missing = np.random.default_rng([orbit.start, 1]), np.zeros(len(orbit.time), bool)
    for start in rng.integers(len(missing), size=10):
        missing[start : start + int(np.exp(rng.uniform(np.log(15), np.log(900))))] = True
    return orbit.without(missing)


def without_shocks(orbit: Orbit) -> Orbit:
    return orbit.without(np.convolve(orbit.labels == Region.SK, np.ones(121), "same") > 0)


CHANGES: dict[str, tuple[str, Callable[[Orbit], Orbit]]] = {
    "10s": ("10 s means", partial(means, seconds=10)),
    "60s": ("60 s means", partial(means, seconds=60)),
    "mirrored": ("mirrored in the magnetic equator", mirrored),
    "holes": ("ten holes an orbit", with_holes),
    "no-position": ("with no position", partial(replace, columns=COLUMNS[3:])),
}


def at(text: str) -> int:
    return int(np.datetime64(text, "s").astype(np.int64))


def off_by(true: str, passages: Sequence[Crossing]) -> float:
    """Seconds to the nearest."""
    return min((abs(passage.start - at(true)) for passage in passages), default=np.inf)


def of_boundary(crossings: Sequence[Crossing], boundary: Region) -> list[Crossing]:
    return [crossing for crossing in crossings if crossing.boundary == boundary]


def shares_right(found: Catalogue, time: np.ndarray, true: np.ndarray) -> dict[Region, float]:
    """Of each region's time. Time within a predicted crossing counts as wrong."""
    predicted = found.region_at(time)
    measured = ~np.isin(predicted, (UNKNOWN, NOT_COVERED))
    return {
        side: float((predicted[rows] == side).mean()) for side in SIDES if (rows := measured & (true == side)).any()
    }


def as_percentages(shares: dict[Region, float]) -> str:
    return ", ".join(f"{side.name} {share:.1%}" for side, share in shares.items())


def scored(title: str, orbits: Sequence[Orbit], found: Catalogue) -> Row:
    scores, rows = [orbit.score(found) for orbit in orbits], {(c.start, c.stop): c for c in found.crossings}
    held = [
        interval[0] <= true <= interval[1]
        for score in scores
        for listed, own in score.pairing.pairs
        if (row := rows.get((own.start, own.stop)))
        for true, interval in ((listed.start, row.start_interval), (listed.stop, row.stop_interval))
        if interval
    ]
    text = (
        "macro F1 {macro_f1:.4f}; shocks {SK_events}; magnetopauses {MP_events}; "
        "edge errors {SK_edge_error} and {MP_edge_error} s; 80 % intervals hold {held:.0%}"
    )
    return Row(title, text, held=np.mean(held), **dict(pooled(scores)))


@dataclass
class Checks:
    """Each method that yields rows is a check."""

    store: Path
    data: Path
    model: str | None = None
    split: str = "eval"
    plots: Path | None = None

    @cached_property
    def orbits(self) -> list[Orbit]:
        return self.orbits_of(Store(self.store), self.split)

    @cached_property
    def as_they_are(self) -> Catalogue:
        return self.found_in(self.orbits)

    @staticmethod
    def orbits_of(store: Store, split: str) -> list[Orbit]:
        return [
            Orbit(o.start, store.labels_of(o), np.arange(o.start, o.stop), store.stretch(o).values[:, :6].astype(float))
            for o in store.split(split)
        ]

    def found_in(self, orbits: Sequence[Orbit]) -> Catalogue:
        return freddie.predict([orbit.table() for orbit in orbits], model=self.model, planet="mercury").catalogue

    def elsewhere(self, *patterns: str, planet: str) -> Catalogue:
        files = [path for pattern in patterns for path in (self.data / "elsewhere").glob(pattern)]
        found = freddie.predict(files, model=self.model, planet=planet)
        if self.plots:
            stays = found.catalogue.stays
            first, last = iso(stays[0].start), iso(min(stays[-1].stop, stays[0].start + LONGEST_PLOT))
            name = "+".join(path.name.split(".")[0] for path in files)
            freddie.plot(files, model=self.model, planet=planet, start=first, stop=last, out=self.plots / f"{name}.png")
        return found.catalogue

    def messenger(self) -> Rows:
        yield scored(f"MESSENGER {self.split}, as it is", self.orbits, self.as_they_are)

    def changed(self, name: str) -> Rows:
        title, change = CHANGES[name]
        orbits = list(map(change, self.orbits))
        yield scored(title, orbits, self.found_in(orbits))

    def hidden(self) -> Rows:
        shocks = of_boundary(self.found_in(list(map(without_shocks, self.orbits))).crossings, Region.SK)
        count = sum(len(true_runs(orbit.labels == Region.SK)) for orbit in self.orbits)
        yield Row(
            f"{count} shocks hidden in gaps",
            f"{sum(c.in_gap for c in shocks)} rows in_gap, {sum(c.cut_start or c.cut_stop for c in shocks)} cut, "
            f"{sum(not c.flags for c in shocks)} unflagged, {sum((c.confidence or 0) > 0.5 for c in shocks)} confident",
        )

    def passages(self) -> Rows:
        hollman = read_catalogue(self.data / "messenger/lists/hollman_2025_crossing_list.csv")
        spans = merge_spans([(orbit.start, orbit.start + len(orbit.labels)) for orbit in self.orbits])
        agreement = passage_agreement(self.as_they_are.passages, hollman.passages, spans)
        for name, counts in (("shock", agreement.SK_passages), ("magnetopause", agreement.MP_passages)):
            f1 = 2 * counts.paired / (2 * counts.paired + counts.missed + counts.false)
            yield Row(f"{name} passages against Hollman's", "F1 {f1:.3f} ({counts})", f1=f1, counts=counts)

    def week(self) -> Rows:
        files, lists = self.data / "messenger/one_second.csv.gz", self.data / "messenger/lists"
        with TemporaryDirectory() as folder:
            store = freddie.prepare(files, labels=lists / "philpott_2020.tab", out=Path(folder) / "week.h5")
            orbits = self.orbits_of(Store(store.store), "all")
        yield scored("the archive week", orbits, freddie.predict(files, model=self.model).catalogue)

    def themis(self) -> Rows:
        for title, patterns in (("field alone", ["THB_L2_FGM*"]), ("with plasma", ["THB_L2_FGM*", "THB_L2_MOM*"])):
            found = self.elsewhere(*patterns, planet="earth")
            time = np.arange(found.stays[0].start, found.stays[-1].stop)
            true = np.array([Region.IMF, Region.MSh, UNKNOWN, Region.MSp])[
                np.searchsorted([at(THEMIS_SHOCK), at(THEMIS_MAGNETOPAUSE), at(THEMIS_INSIDE)], time)
            ]
            errors = [
                off_by(when, of_boundary(found.passages, boundary)[:1])
                for when, boundary in zip((THEMIS_SHOCK, THEMIS_MAGNETOPAUSE), BOUNDARIES, strict=True)
            ]
            shares = shares_right(found, time, true)
            text = as_percentages(shares) + "; first passages off by {errors} s"
            yield Row(f"THEMIS B, {title}", text, shares=shares, errors=errors)

    def goes(self) -> Rows:
        near = late = total = 0
        for name, times in GOES_PASSAGES.items():
            found = self.elsewhere(f"G0_K0_MAG_{name}*", planet="earth")
            near += sum(off_by(time, of_boundary(found.passages, Region.MP)) <= 180 for time in times)
            late += sum(passage.start > found.stays[-1].stop - 14 * 3_600 for passage in found.passages)
            total += len(found.passages)
        text = "{near} of 10 passages within 3 minutes, {late} in the last 14 hours, {total} in all"
        yield Row("GOES", text, near=near, late=late, total=total)

    def ganymede(self) -> Rows:
        errors, rows = [], 0
        for name, times in GANYMEDE_CROSSINGS.items():
            crossings = self.elsewhere(name, planet="ganymede").crossings
            errors += [min((abs(c.middle - at(time)) for c in crossings), default=np.inf) for time in times]
            rows += len(crossings)
        near, text = (
            sum(error <= 90 for error in errors),
            "{near} of 5 within 90 s (off by {errors} s), and {more} more",
        )
        yield Row("Ganymede", text, near=near, errors=errors, more=rows - near)

    def cluster(self) -> Rows:
        found = freddie.predict(self.data / "earth/cluster_2020.csv.gz", planet="earth", model=self.model).catalogue
        certain = read_catalogue(CLUSTER_INTERVALS)
        time = np.arange(certain.stays[0].start, certain.stays[-1].stop, 60)
        shares = shares_right(found, time, certain.region_at(time))
        yield Row("Cluster 2020, plain intervals", as_percentages(shares), shares=shares)
        inner, shock = (of_boundary(found.passages, boundary) for boundary in (Region.MP, Region.SK))
        within = sum(at("2020-01-24T01:20") <= passage.start <= at("2020-01-24T02:15") for passage in inner)
        visits = [(a.start, b.start) for a, b in pairwise(shock) if a.inbound and not b.inbound]
        met = sum(any(a <= at(time) <= b < a + 2_400 for a, b in visits) for time in CLUSTER_VISITS)
        text = "{within} magnetopause passages on 01-24, 01:25 to 02:10; {visits} of 5 sheath visits of 01-09"
        yield Row("Cluster 2020", text, within=within, visits=met)

    def cassini(self) -> Rows:
        found = self.elsewhere("cassini_2005*", planet="saturn")
        passages = read_catalogue(self.data / "elsewhere/lists/cassini_crossings.csv").passages
        time = np.concatenate([np.arange(stay.start, stay.stop, 60) for stay in found.stays if stay.region != UNKNOWN])
        last = np.searchsorted([passage.start for passage in passages], time) - 1
        after, before = np.array([[p.after, p.before] for p in passages]).T
        true = np.where(after[last] == before[last + 1], after[last], UNKNOWN)
        right = (found.region_at(time) == true)[true != UNKNOWN].mean()
        shares = as_percentages(shares_right(found, time, true))
        yield Row("Cassini fragments", f"{right:.1%} of {(true != UNKNOWN).sum() / 60:.0f} hours right: {shares}")

    def unlisted(self) -> Rows:
        files = {"MMS, one shock": ("mms1*", "earth"), "Cluster 4, flank": ("C4_*", "earth")}
        for title, (pattern, planet) in {**files, "Galileo at Jupiter": ("JUP_APP*", "jupiter")}.items():
            found = self.elsewhere(pattern, planet=planet)
            said = [
                f"{len(own)} {boundary.name} passages, {iso(own[0].start)} to {iso(own[-1].start)}"
                for boundary in BOUNDARIES
                if (own := of_boundary(found.passages, boundary))
            ]
            yield Row(title, "; ".join(said) or "nothing")

    def simulated(self) -> Rows:
        for planet in SIMULATED:
            with TemporaryDirectory() as folder:
                path = Path(folder) / "store.h5"
                store = freddie.prepare(dataset="simulated-varied", planet=planet, orbits=24, seed=1_000, out=path)
                scores = freddie.evaluate(data=store, model=self.model, split="all")
                yield Row(
                    f"simulated {planet.title()}",
                    "accuracy {accuracy:.3f}, macro F1 {macro_f1:.3f}",
                    **scores.numbers(),
                )

    def by_name(self) -> dict[str, Callable[[], Rows]]:
        others = "hidden passages week themis goes ganymede cluster cassini unlisted simulated"
        changed: dict[str, Any] = {name: partial(self.changed, name) for name in CHANGES}
        return {"messenger": self.messenger, **changed, **{name: getattr(self, name) for name in others.split()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--split", default="eval")
    parser.add_argument("--plots", type=Path, help="draw each file of elsewhere/ with its answer")
    parser.add_argument("--only", help=f"with commas, of: {', '.join(Checks(Path(), Path()).by_name())}")
    arguments = vars(parser.parse_args())
    only = arguments.pop("only")
    checks = Checks(**arguments).by_name()
    logging.disable(logging.WARNING)
    print("| check | result |\n|---|---|")
    for name in only.split(",") if only else checks:
        try:
            for row in checks[name]():
                print(f"| {row.title} | {row.text} |", flush=True)
        except freddie.InputError as error:
            print(f"| {name} | refused: {error} |", flush=True)
    print(f"\n{time.process_time():.0f} processor seconds")


if __name__ == "__main__":
    main()
