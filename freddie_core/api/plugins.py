from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from freddie_core import registry
from freddie_core.api.calls import api_call
from freddie_core.result import Result, Summary, Table

if TYPE_CHECKING:
    import polars as pl


class Offer(BaseModel):
    name: str
    package: str
    summary: str
    options: list[str]


class Plugins(Result):
    """Each field has the name of its registry."""

    datasets: list[Offer]
    architectures: list[Offer]
    acquisitions: list[Offer]
    schedules: list[Offer]
    features: list[Offer]
    heads: list[Offer]
    losses: list[Offer]
    augmentations: list[Offer]
    decoders: list[Offer]
    searchers: list[Offer]
    planets: list[Offer]
    list_formats: list[Offer]

    @property
    def table(self) -> pl.DataFrame:
        """`kind`, `name`, `package`, `summary` and `options`."""
        import polars as pl

        return pl.DataFrame(
            [{"kind": kind, **dict(offer)} for kind, offers in self for offer in offers], infer_schema_length=None
        )

    def summary(self) -> Summary:
        return [
            Table(
                kind.replace("_", " ").capitalize(),
                list(Offer.model_fields),
                [(offer.name, offer.package, offer.summary, ", ".join(offer.options)) for offer in offers],
            )
            for kind, offers in self
        ]


@api_call
def plugins() -> Plugins:
    """List what the installed plugins offer, kind by kind, with the names of their options."""
    return Plugins(**{kind: _offers(getattr(registry, kind)) for kind in Plugins.model_fields})


def _offers(entries: registry.Registry[Any]) -> list[Offer]:
    return [
        Offer(
            name=item.name,
            package=entries.package(item.name),
            summary=item.summary + " (uses the pool's labels)" * getattr(item, "uses_pool_labels", False),
            options=list(getattr(item, "options", ())),
        )
        for item in entries
    ]
