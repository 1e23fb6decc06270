from typing import Any

from freddie_cli import options, terminal
from freddie_core import registry


def plugins(as_json: options.AsJson = False) -> None:
    """List the datasets, architectures, acquisition functions and schedules that are installed."""
    registries: dict[str, registry.Registry[Any]] = {
        "datasets": registry.datasets,
        "architectures": registry.architectures,
        "acquisitions": registry.acquisitions,
        "schedules": registry.schedules,
    }
    document = {
        kind: [
            {
                "name": item.name,
                "package": entries.package(item.name),
                "summary": item.summary + " (uses the pool's labels)" * getattr(item, "uses_pool_labels", False),
            }
            for item in entries
        ]
        for kind, entries in registries.items()
    }
    if as_json:
        terminal.json(document)
        return
    for kind, rows in document.items():
        terminal.table(kind.title(), ["name", "package", "summary"], [list(row.values()) for row in rows])
