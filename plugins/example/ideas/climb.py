"""A searcher. It needs no code for parallel trials or for resuming."""

import random

from freddie_core import hookimpl
from freddie_core.contracts import Choice, Searcher


class Climber:
    def __init__(self, space, seed):
        self.space, self.rng, self.best, self.score = space, random.Random(seed), {}, float("-inf")

    def ask(self):
        kept = {name: value for name, value in self.best.items() if self.rng.random() < 0.7}
        return {name: self.draw(span) for name, span in self.space.items()} | kept

    def draw(self, span):
        return self.rng.choice(span.values) if isinstance(span, Choice) else self.rng.uniform(span.low, span.high)

    def tell(self, point, score):
        if score > self.score:
            self.best, self.score = point, score


@hookimpl
def register_searchers():
    return [Searcher(name="climb", summary="Changes a part of the best so far", start=Climber)]
