"""What may be asked next, in either unit, and the way from an acquisition function to a batch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from freddie_core import registry
from freddie_core.contracts import Acquisition, Pool
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.experiments.active.parts import Part, Span, around_mean_boundaries, around_proposals
from freddie_core.experiments.active.pool import ModelOutput, ModelPool, pool_of, run_model
from freddie_core.experiments.active.result import Unit
from freddie_core.model.model import Model
from freddie_core.model.settings import Layer
from freddie_core.plugin_options import configured
from freddie_core.recording import Recording, clean
from freddie_core.spelling import option
from freddie_core.store import Orbit, Store

_SURVEYED_ORBITS = 64  # at least; so a round takes as long on a whole mission as on a few months


@dataclass(frozen=True)
class Offer:
    acquisition: Acquisition
    pool: ModelPool
    kinds: Sequence[Sequence[Part]]
    """The stretches of each boundary and direction; orbits are all of one kind."""

    def __len__(self) -> int:
        return sum(map(len, self.kinds))

    def take(self, count: int, turn: int = 0) -> list[Part]:
        """The kinds take turns, so that a batch is balanced wherever it is cut short."""
        places = ((rank, kind) for rank in range(count) for kind in self._in_turn(turn) if rank < len(self.kinds[kind]))
        order, batches = list(islice(places, count)), {}
        for kind, share in Counter(kind for _, kind in order).items():
            parts = {part.start: part for part in self.kinds[kind]}
            batches[kind] = [parts[start] for start in chosen(self.acquisition, self.pool.among(sorted(parts)), share)]
        return [batches[kind][rank] for rank, kind in order]

    def _in_turn(self, turn: int) -> list[int]:
        return list(islice(cycle(range(len(self.kinds))), turn, turn + len(self.kinds)))


def make_offer(
    store: Store,
    unit: Unit,
    orbits: Sequence[Orbit],
    labelled: Sequence[Part],
    model: Model | None,
    acquisition: Acquisition,
    rng: np.random.Generator,
    count: int,
) -> Offer:
    """From those parts of `orbits` that were not asked yet; enough to choose `count` from, if there are so many."""
    asked = defaultdict(list)
    for part in labelled:
        asked[part.orbit.start].append((part.start, part.stop))
    if unit == "orbit":
        parts = [Part.whole(orbit) for orbit in orbits if orbit.start not in asked]
        return Offer(acquisition, pool_of(store, labelled, parts, model, acquisition, rng), [parts])
    shuffled = [orbits[index] for index in rng.permutation(len(orbits))]
    kinds, known = _survey(store, shuffled, asked, model, max(_SURVEYED_ORBITS, count))
    parts = [part for kind in kinds for part in kind]
    return Offer(acquisition, pool_of(store, labelled, parts, model, acquisition, rng, known), kinds)


def _survey(
    store: Store, orbits: Sequence[Orbit], asked: Mapping[int, list[tuple[int, int]]], model: Model | None, enough: int
) -> tuple[list[list[Part]], dict[int, ModelOutput]]:
    """The candidates by kind, and the model's output for each, until `enough` orbits have given some."""
    kinds: dict[tuple[bool, int], list[Part]] = defaultdict(list)
    known, fruitful = dict[int, ModelOutput](), 0
    for orbit in orbits:
        stretch, taken = store.stretch(orbit), asked.get(orbit.start, [])
        if model:
            detection, output = run_model(model, stretch)
            candidates = around_proposals(detection, store.planet, taken)
            known |= {one.start: output.between(one.start, one.stop) for one in candidates}
        else:
            candidates = around_mean_boundaries(stretch, store.planet, taken)
        for one in candidates:
            kinds[one.expected.kind].append(Part(one.start, one.stop, orbit))
        if (fruitful := fruitful + bool(candidates)) == enough:
            break
    return [kinds[kind] for kind in sorted(kinds)], known


def rank(
    acquisition: str,
    model: Model,
    recording: Recording,
    candidates: Sequence[Span],
    labelled: Sequence[tuple[Span, np.ndarray]],
    rng: np.random.Generator,
) -> list[int]:
    """The indices of the `candidates`, the most wanted first. Spans are ticks, and no two start together."""
    spans, reach, surroundings = [*candidates, *(span for span, _ in labelled)], model.card.framing.window, {}
    for start, stop in spans:
        raw = recording.read(start - reach, stop + reach)
        surroundings[start] = replace(raw, values=clean(raw.values, recording.planet).values)
    stretches = {start: surroundings[start].between(start, stop) for start, stop in spans}
    given = {start: labels for (start, _), labels in labelled}
    pool = ModelPool(stretches, given, model, recording.planet, rng, surroundings=surroundings)
    indices = {start: index for index, (start, _) in enumerate(candidates)}
    return [indices[start] for start in chosen(acquisition_named(acquisition), pool, len(candidates))]


def acquisition_named(spelled: str, options: Layer | None = None) -> Acquisition:
    """A registered function, perhaps with `+density` or `+stochastic` after its name."""
    name, plus, suffix = spelled.rpartition("+")
    if not plus or (suffix := suffix.strip().lower()) not in _MODIFIERS:
        return configured(registry.acquisitions[spelled], options or {})
    plain, modified = acquisition_named(name, options), _MODIFIERS[suffix]
    if plain.select:
        raise InputError(f"{plain.name} chooses a whole batch, and has no scores for +{suffix} to change")
    return replace(
        plain,
        name=f"{plain.name}+{suffix}",
        # Ranks, because a score may be negative or on any scale.
        score=lambda pool: modified(rankdata(_scores(plain, pool)), pool),
        needs_model=plain.needs_model or suffix == "density",
    )


def registered_name(spelled: str) -> str:
    name, _, suffix = acquisition_named(spelled).name.rpartition("+")
    return registered_name(name) if suffix in _MODIFIERS and name else acquisition_named(spelled).name


def first_acquisition(name: str, options: Layer | None = None) -> Acquisition:
    acquisition = acquisition_named(name, options)
    if acquisition.needs_model or acquisition.uses_pool_labels:
        fit = [a.name for a in registry.acquisitions if not (a.needs_model or a.uses_pool_labels)]
        raise InputError(f"{option('first', name)}: the first round has no model yet; choose from: {', '.join(fit)}")
    return acquisition


def chosen(acquisition: Acquisition, pool: Pool, count: int) -> list[int]:
    """The most wanted first."""
    count = min(count, len(pool.orbits))
    if not count:
        return []
    if not acquisition.select:
        return [pool.orbits[index] for index in np.argsort(-_scores(acquisition, pool), kind="stable")[:count]]
    with _blamed(acquisition) as title:
        batch = [int(orbit) for orbit in acquisition.select(pool, count)]
    if not len(batch) == len(set(batch) & set(pool.orbits)) == count:
        raise FreddieError(f"{title} gave {batch[: count + 1]}, not {count} different ones of pool.orbits")
    return batch


@contextmanager
def _blamed(acquisition: Acquisition) -> Iterator[str]:
    title = registry.acquisitions.title(acquisition.name)
    try:
        yield title
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
        raise FreddieError(f"{title} failed: {type(error).__name__}: {first_line(error)}") from error


def _scores(acquisition: Acquisition, pool: Pool) -> np.ndarray:
    assert acquisition.score
    with _blamed(acquisition) as title:
        scores = np.asarray(acquisition.score(pool), float)
    if scores.shape != (len(pool.orbits),) or np.isnan(scores).any():
        wrong = "NaN" if scores.shape == (len(pool.orbits),) else f"the shape {list(scores.shape)}"
        raise FreddieError(f"{title} gave {wrong}, not one number for each of {len(pool.orbits)} orbits")
    return scores


def _by_density(ranks: np.ndarray, pool: Pool) -> np.ndarray:
    """Times each orbit's mean similarity to the others, by a Gaussian as wide as the median distance."""
    distances = pdist([pool.summary(orbit) for orbit in pool.orbits], "sqeuclidean")
    if not distances.any():
        return ranks
    return ranks * squareform(np.exp(-distances / np.median(distances[distances > 0]))).mean(1)


def _by_chance(ranks: np.ndarray, pool: Pool) -> np.ndarray:
    """With Gumbel noise, the highest are a draw without replacement in which the k-th best has the weight 1 / k."""
    return pool.rng.gumbel(size=len(ranks)) - np.log(len(ranks) + 1 - ranks)


_MODIFIERS: dict[str, Callable[[np.ndarray, Pool], np.ndarray]] = {"density": _by_density, "stochastic": _by_chance}
