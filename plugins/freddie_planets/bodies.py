"""The bodies other than Mercury. Mean boundaries are as public code quotes them, not checked against the papers."""

from freddie_core.contracts import BowShock, Dipole, Flow, Frame, FrameName, Magnetopause, Planet, SolarOrbit
from freddie_planets import frames

EARTH = Planet(
    name="earth",
    summary="With mean boundaries for a usual solar wind",
    frame="GSE",
    radius=6_371.2,
    gravity=398_600.44,
    orbit=SolarOrbit(semi_major_axis=1.0, eccentricity=0.016709, days=365.25964, mean_anomaly=357.529, speed=29.785),
    magnetopause=Magnetopause(standoff=10.3, flaring=0.58),
    bow_shock=BowShock(standoff=13.7, eccentricity=0.81),
    dipole=Dipole(moment=30_000.0, tilt=35.0, wobble=11.0, spin=86_400.0),
    field_scale=6.3,
    strongest_field=70_000.0,
    tick=12,
    frames=(Frame(names=("GSM",), axes=frames.from_gsm), Frame(names=("SM",), axes=frames.from_sm)),
)

VENUS = Planet(
    name="venus",
    summary="With the shock of Martinecz et al. (2008), and an inner boundary near theirs",
    frame="VSO",
    radius=6_051.8,
    gravity=324_858.6,
    orbit=SolarOrbit(semi_major_axis=0.723336, eccentricity=0.006777, days=224.701, mean_anomaly=50.377, speed=35.02),
    magnetopause=Magnetopause(standoff=1.08, flaring=0.25, name="induced magnetosphere boundary"),
    bow_shock=BowShock(
        standoff=0.788 + 1.303 / (1 + 1.056), eccentricity=1.056, focus=0.788, source="Martinecz et al. 2008"
    ),
    field_scale=10.0,
    strongest_field=1_000.0,
)

MARS = Planet(
    name="mars",
    summary="With the shock of Trotignon et al. (2006), and a pile-up boundary near that of Vignes et al. (2000)",
    frame="MSO",
    radius=3_389.5,
    gravity=42_828.37,
    orbit=SolarOrbit(semi_major_axis=1.52371, eccentricity=0.093394, days=686.98, mean_anomaly=19.39, speed=24.13),
    magnetopause=Magnetopause(standoff=1.28, flaring=0.3, name="pile-up boundary"),
    bow_shock=BowShock(
        standoff=0.6 + 2.081 / (1 + 1.026), eccentricity=1.026, focus=0.6, source="Trotignon et al. 2006"
    ),
    field_scale=3.0,
    strongest_field=3_000.0,  # the crust's, at the lowest passes, is about half of it
)

JUPITER = Planet(
    name="jupiter",
    summary="With the magnetopause of Rutala et al. (2025) at 0.08 nPa, and a rough shock",
    frame="JSO",
    radius=71_492.0,
    gravity=126_686_534.0,
    orbit=SolarOrbit(
        semi_major_axis=5.202887,
        eccentricity=0.048386,
        days=4_332.82,
        mean_anomaly=19.668,
        speed=13.06,
        inclination=1.304,
        node=100.474,
        perihelion=14.728,
    ),
    magnetopause=Magnetopause(standoff=71.5, flaring=0.37, source="Rutala et al. 2025"),
    bow_shock=BowShock(standoff=86.0, eccentricity=0.8),
    dipole=Dipole(moment=-417_000.0, tilt=13.5, wobble=10.3, spin=35_730.0),
    field_scale=0.8,
    strongest_field=2_500_000.0,
    tick=120,
    frames=(
        Frame(names=("SYS3", "System III", "SysIII", "SIII", "S3RH", "IAU_JUPITER"), axes=frames.from_system_iii),
        Frame(names=("JSM",), axes=frames.from_jsm),
        Frame(names=("JSS",), axes=frames.from_jss),
    ),
)

SATURN = Planet(
    name="saturn",
    summary="With mean boundaries fitted to Cassini's crossings, as Jackman et al. (2019) list them",
    frame="KSM",
    radius=60_268.0,
    gravity=37_931_207.0,
    orbit=SolarOrbit(
        semi_major_axis=9.536676,
        eccentricity=0.053862,
        days=10_755.9,
        mean_anomaly=317.355,
        speed=9.645,
        inclination=2.486,
        node=113.662,
        perihelion=92.599,
    ),
    magnetopause=Magnetopause(standoff=24.5, flaring=0.59),
    bow_shock=BowShock(standoff=29.6, eccentricity=0.71),
    dipole=Dipole(moment=-21_140.0, tilt=27.0, wobble=3.0, spin=38_400.0),
    field_scale=0.4,
    strongest_field=100_000.0,
    tick=30,
    frames=(Frame(names=("KSO",), axes=frames.from_kso), Frame(names=("KSMAG",), axes=frames.from_ksmag)),
)

GANYMEDE = Planet(
    name="ganymede",
    summary="In Jupiter's plasma, with no shock; the mean magnetopause holds only near the equator",
    frame="GPhiO",
    radius=2_631.2,
    gravity=9_887.8,
    orbit=JUPITER.orbit,
    magnetopause=Magnetopause(standoff=2.0, flaring=0.4),
    flow=Flow(name="Jovian magnetosphere", speed=140.0, density=4.0, source=180.0, field=(0.0, 0.0, -1.0)),
    dipole=Dipole(moment=719.0, tilt=4.0),
    field_scale=100.0,
    strongest_field=3_000.0,
)

BODIES = (EARTH, VENUS, MARS, JUPITER, SATURN, GANYMEDE)

FRAME_NAMES = (
    FrameName(name="GSE", spelled_out="geocentric solar ecliptic", within_words=True),
    FrameName(name="GSM", spelled_out="geocentric solar magnet", within_words=True),
    *(FrameName(name=name) for name in ("GEI", "GCI")),
    *(FrameName(name=name, in_prose=False) for name in ("SM", "GEO")),
    FrameName(name="VSO", spelled_out="Venus solar orbital", within_words=True),
    FrameName(name="JSO", spelled_out="Jupiter solar orbital", within_words=True),
    FrameName(name="SYS3", spelled_out="System III", within_words=True),
    FrameName(name="KSM", spelled_out="Kronocentric solar magnet", within_words=True),
    FrameName(name="KSO", spelled_out="Kronocentric solar orbital", within_words=True),
    FrameName(name="GPhiO", spelled_out="Ganymede Phi Omega", within_words=True),
)
