"""Your own numbers for a planet that is built in."""

from freddie_core import hookimpl
from freddie_core.contracts import BowShock, Magnetopause, Planet, SolarOrbit

VENUS = Planet(
    name="venus",
    frame="VSO",
    radius=6_051.8,
    gravity=324_859.0,
    orbit=SolarOrbit(semi_major_axis=0.7233, eccentricity=0.0068, days=224.701, mean_anomaly=50.4, speed=35.02),
    magnetopause=Magnetopause(standoff=1.07, flaring=0.25),
    bow_shock=BowShock(standoff=1.36, eccentricity=1.03, focus=0.66),
    field_scale=10.0,
    strongest_field=400.0,
    tick=1,
)


@hookimpl
def register_planets():
    return [VENUS]
