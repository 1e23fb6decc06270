"""Field, position and ion moments on CDAWeb's HAPI server, by the names that other clients of CDAWeb use."""

from collections.abc import Mapping, Sequence

from freddie_core.contracts import Archive

_CDAWEB = "https://cdaweb.gsfc.nasa.gov/hapi"


def _archive(mission: str, datasets: Mapping[str, Sequence[str]]) -> Archive:
    return Archive(name=mission.lower().replace(" ", "-"), mission=mission, url=_CDAWEB, hapi=datasets)


def _themis(letter: str) -> Archive:
    upper, lower = f"TH{letter}", f"th{letter.lower()}"
    datasets = {
        f"{upper}_L2_FGM": [f"{lower}_fgs_gse"],
        f"{upper}_OR_SSC": ["XYZ_GSE"],
        f"{upper}_L2_MOM": [f"{lower}_peim_density", f"{lower}_peim_velocity_gsm"],
    }
    return _archive(f"THEMIS {letter}", datasets)


def _mms(number: int) -> Archive:
    upper, lower = f"MMS{number}", f"mms{number}"
    datasets = {
        f"{upper}_FGM_SRVY_L2@0": [f"{lower}_fgm_b_gse_srvy_l2_clean"],
        f"{upper}_FGM_SRVY_L2": [f"{lower}_fgm_r_gse_srvy_l2"],
        f"{upper}_FPI_FAST_L2_DIS-MOMS": [f"{lower}_dis_numberdensity_fast", f"{lower}_dis_bulkv_gse_fast"],
    }
    return _archive(upper, datasets)


def _cluster(number: int) -> Archive:
    """Of the ion spectrometer, Cluster 2 has no working sensor, and Cluster 4 only that for protons."""
    field, ions, sensor = f"C{number}_CP_FGM_SPIN", f"C{number}_PP_CIS", "p" if number == 4 else "HIA"
    plasma = {} if number == 2 else {ions: [f"N_{sensor}__{ions}", f"V_{sensor}_xyz_gse__{ions}"]}
    return _archive(f"Cluster {number}", {field: [f"B_vec_xyz_gse__{field}", f"sc_pos_xyz_gse__{field}"], **plasma})


ARCHIVES = (
    *map(_themis, "ABCDE"),
    *map(_mms, range(1, 5)),
    *map(_cluster, range(1, 5)),
    *(
        _archive(f"GOES {number}", {f"{prefix}_K0_MAG": ["B_GSE_c", "SC_pos_se"]})
        for number, prefix in {8: "G8", 9: "G9", 10: "G0", 11: "GOES11", 12: "GOES12"}.items()
    ),
    *(
        _archive(
            f"GOES {number}", {f"DN_MAGN-L2-HIRES_G{number}": ["b_gse"], f"GOES{number}_EPHEMERIS_SSC": ["XYZ_GSM"]}
        )
        for number in (16, 17, 18)
    ),
    _archive(
        "MAVEN", {"MVN_MAG_L2-SUNSTATE-1SEC": ["OB_B", "POSN"], "MVN_SWI_L2_ONBOARDSVYMOM": ["density", "velocity_mso"]}
    ),
)
