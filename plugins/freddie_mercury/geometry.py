"""Mercury's orbit, its dipole, and the mean boundaries of Winslow et al. (2013)."""

from freddie_core.contracts import BowShock, Dipole, Frame, FrameName, Magnetopause, Planet, SolarOrbit

_DIPOLE_OFFSET = 479.0  # km

MERCURY = Planet(
    name="mercury",
    summary="With the mean boundaries of Winslow et al. (2013)",
    frame="MSO",
    radius=2_439.7,
    gravity=22_031.87,
    orbit=SolarOrbit(
        semi_major_axis=0.387098,
        eccentricity=0.20563,
        days=87.969257,
        mean_anomaly=174.7948,
        speed=47.87,
        inclination=7.005,
        node=48.331,
        perihelion=77.458,
    ),
    magnetopause=Magnetopause(standoff=1.45, flaring=0.5, source="Winslow et al. 2013"),
    bow_shock=BowShock(
        standoff=0.5 + 2.75 * 1.04 / (1 + 1.04), eccentricity=1.04, focus=0.5, source="Winslow et al. 2013"
    ),
    dipole=Dipole(moment=190.0, offset=_DIPOLE_OFFSET),
    field_scale=22.0,
    # The field reaches about 750 nT at the lowest passes; the weaker calibration signal is about 1,050.
    strongest_field=900.0,
    frames=(
        Frame(names=("MSM",), origin=(0.0, 0.0, _DIPOLE_OFFSET)),
        Frame(names=("ECLIPJ2000", "E2K"), axes=Planet.from_ecliptic),
    ),
    default=True,
)

FRAME_NAMES = (
    FrameName(name="MSO", spelled_out="Mercury solar orbital", within_words=True),
    FrameName(name="MSM", spelled_out="Mercury solar magnet", within_words=True),
    FrameName(name="MBF", within_words=True),
    FrameName(name="MSE"),
    FrameName(name="MME"),
)
