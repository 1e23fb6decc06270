"""How many orbits a round adds."""

from freddie_core.contracts import Schedule

SCHEDULES = (
    Schedule(name="constant", summary="Ten orbits a round", increment=lambda used: 10),
    Schedule(name="double", summary="As many as are in use, starting from one", increment=lambda used: max(1, used)),
    Schedule(
        name="quarter",
        summary="A quarter of those in use, at least ten",
        increment=lambda used: max(10, used // 4),
    ),
)
