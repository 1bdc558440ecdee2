"""A lab's words for compounds, doses and controls, put into Broad's columns and terms."""

import re
import unicodedata

import pandas as pd

from peaklens_core.io.files import BadFile
from peaklens_core.io.table import Table, header_key
from peaklens_core.plate import Plate

_DOSE_WORDS = ("dose", "concentration", "conc", "final_concentration", "final_conc")
_UNITS = ("um", "μm", "nm", "mm", "ng/ml", "ug/ml", "μg/ml")
TREATMENT_ALIASES = {
    "pert_type": ("type", "well_type", "sample_type", "treatment_type", "control_type", "role"),
    "pert_iname": (
        *("cmap_name", "compound", "compound_name", "drug", "drug_name", "treatment"),
        *("treatment_name", "perturbagen", "perturbation", "pert_name", "pert_desc"),
        *("pert_mfc_desc", "cpd", "condition", "name", "sample", "sample_name", "compound_id"),
    ),
    "pert_dose": (*_DOSE_WORDS, *(f"{word}_{unit}" for word in _DOSE_WORDS for unit in _UNITS)),
    "pert_dose_unit": ("unit", "units", *(f"{w}_unit{s}" for w in _DOSE_WORDS for s in ("", "s"))),
}
VEHICLE = re.compile(
    r"([0-9.,]+ ?% ?)?(dmso|vehicle)([ _-]?(control|ctrl|only|\(?[0-9.,]+ ?%\)?))?"
)
TYPES = {
    "ctl_vehicle": (
        *("vehicle", "dmso", "vehicle control", "dmso control", "solvent", "solvent control"),
        *("negative control", "neg control", "neg ctrl", "negcon"),
    ),
    "trt_poscon": ("positive control", "pos control", "pos ctrl", "poscon"),
    "trt_cp": ("compound", "drug", "cpd", "small molecule"),
    "ctl_untrt": ("untreated",),
    "lma_x": ("assay control", "beads only"),
}
_TYPE_OF = {header_key(word): kind for kind, words in TYPES.items() for word in (kind, *words)}
_BROAD_TYPE = re.compile(r"(trt|ctl|lma)_\S+", re.I)
_DOSE = re.compile(r"([0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]{1,3})?) ?([a-zμ%][a-zμ%/]*)?", re.I)
_THOUSANDS = r"[1-9][0-9]{0,2}%s[0-9]{3}"


def standardize_treatments(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """`frame` with all of `Plate.ANNOTATION_COLUMNS`, doses as plain numbers and Broad's types."""
    frame = frame.assign(**{name: "" for name in Plate.ANNOTATION_COLUMNS if name not in frame})
    doses, units = _doses(frame["pert_dose"], table)
    units = units.where(units != "", frame["pert_dose_unit"])
    units = units.mask((units == "") & (doses != ""), _unit_in(table.headings.get("pert_dose", "")))
    types = list(map(_pert_type, frame["pert_type"], frame["pert_iname"]))
    return frame.assign(pert_type=types, pert_dose=doses, pert_dose_unit=_one_spelling(units))


def _pert_type(written: str, compound: str) -> str:
    if _BROAD_TYPE.fullmatch(written) and header_key(written) not in _TYPE_OF:
        return written.lower()
    unknown = "ctl_vehicle" if VEHICLE.fullmatch(compound.lower()) else written
    return _TYPE_OF.get(header_key(written), unknown)


def _doses(written: pd.Series, table: Table) -> tuple[pd.Series, pd.Series]:
    """Numbers and the units written after them. Words such as "high" stay as they are."""
    parts = {n: _DOSE.fullmatch(unicodedata.normalize("NFKC", text)) for n, text in written.items()}
    numbers = {line: part[1] for line, part in parts.items() if part}
    # The decimal marks that the column proves, by a number that cannot be in thousands.
    proven = {
        mark
        for mark in ".,"
        for number in numbers.values()
        if mark in number and not re.fullmatch(_THOUSANDS % re.escape(mark), number)
    }
    decimal = proven or {
        "," if table.separator == ";" and "," in "".join(numbers.values()) else "."
    }
    doses, units = written.copy(), pd.Series("", written.index, object)
    for line, part in parts.items():
        if part is None:
            continue
        mark = "," if "," in part[1] else "."
        if decimal != {mark} and re.fullmatch(_THOUSANDS % re.escape(mark), part[1]):
            whole, fraction = part[1].split(mark)
            raise BadFile(
                table.file,
                f"Line {line}: the dose '{part[1]}' could be {whole}{fraction} or "
                f"{whole}.{fraction}. Write all doses with a decimal point and no thousands mark.",
            )
        doses[line] = f"{float(part[1].replace(',', '.')):.12g}"
        units[line] = (part[2] or "").replace("μ", "µ")
    return doses, units


def _unit_in(heading: str) -> str:
    """`uM` from `Dose (uM)` or `dose_uM`."""
    found = re.search(r"[(\[]([^(\[]+)[)\]]$|[ _]([uµμnm]m|[uµμn]g/ml)$", heading, re.I)
    return (found[1] or found[2]).strip() if found else ""


def _one_spelling(units: pd.Series) -> pd.Series:
    """`uM`, `um` and `µM` are one unit, so they get the spelling that is most used."""
    keys = units.map(
        lambda u: unicodedata.normalize("NFKC", u).lower().replace("μ", "u").rstrip(".")
    )
    return units.groupby(keys).transform(lambda spellings: spellings.mode().iloc[0])
