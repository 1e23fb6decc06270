"""What any mission's files may hold: frames that no planet converts, and Galileo's tables, which have no header."""

import math
import re

from freddie_core.contracts import Dataset, FileFacts, FrameName, Layout, TableFiles

_INERTIAL = "J2K E2K EME2000 ICRF ICRS"
_HELIOSPHERIC = "HCI HEE HEEQ HAE HGI HGRTN"
_SPACECRAFT = "SCE SSE SCF SRF URF BCS DBCS DSL DMPA ISR2"
_LOCAL = "LMN MFA"
_OF_OTHER_PLANETS = "KRTP JSE VSW"

FRAME_NAMES = (
    *(FrameName(name=name, within_words=True) for name in ("ECLIPJ2000", "J2000", "RTN")),
    *(
        FrameName(name=name)
        for name in f"{_INERTIAL} {_HELIOSPHERIC} {_SPACECRAFT} {_LOCAL} {_OF_OTHER_PLANETS}".split()
    ),
    FrameName(name="IAU", in_prose=False),
    FrameName(name="BODYFIXED", spelled_out="body fixed"),
    FrameName(name="HELIOCENTRIC", in_prose=False),
)

_GALILEO_NAME = re.compile(r"(?:orb\d\d|jup)(?:_\w+)?_(?P<frame>sys3|js[eom]|irc|[ceig](?:phio|sprh|phib))\b")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+Z?")
_MOST_RADII = 2_000


def _galileo_layout(cells: list[str]) -> Layout | None:
    """One or two times, the field with its strength, and the position: as x, y, z, or with both longitudes."""
    times = len([cell for cell in cells[:2] if _TIME.fullmatch(cell.strip().upper())])
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells[times:]]
    except ValueError:
        return None
    if not times or len(numbers) not in (7, 8):
        return None
    is_fill = numbers[3] > 99_999
    if not is_fill and not math.isclose(math.hypot(*numbers[:3]), numbers[3], rel_tol=0.02, abs_tol=0.05):
        return None
    clock, unit = ("time", "uncorrected")[:times], "radii" if math.hypot(*numbers[4:7]) < _MOST_RADII else "km"
    if len(numbers) == 7:
        titles = (*clock, "Bx (nT)", "By (nT)", "Bz (nT)", "|B|", *(f"{axis} ({unit})" for axis in "xyz"))
        return Layout({}, header=False, titles=titles)
    position = (f"r ({unit})", "latitude", "east longitude", "west longitude")
    titles = (*clock, "Br (nT)", "Btheta (nT)", "Bphi (nT)", "|B|", *position)
    return Layout({}, header=False, titles=titles, likely_frame="SYS3")


def _facts_of_name(name: str) -> FileFacts:
    return FileFacts(frame=found["frame"] if (found := _GALILEO_NAME.match(name)) else None)


TABLES = Dataset(
    name="tables",
    summary="Tables of time, field and perhaps position and plasma, at any planet",
    read=TableFiles(recognise=_galileo_layout, facts_of_name=_facts_of_name),
    default=True,
)
