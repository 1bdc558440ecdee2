"""What is active? Each well and compound against the vehicle, with a false discovery rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from peaklens_core.analysis import Result
from peaklens_core.errors import InputError
from peaklens_core.plate.plate import Plate
from peaklens_core.plate.wells import well_position
from peaklens_core.signatures.baseline import (
    ENOUGH_VEHICLES,
    MIN_VEHICLES,
    MIN_WELLS,
    adjusted,
    compare,
)
from peaklens_core.signatures.dose_series import compound_table
from peaklens_core.signatures.doses import treatments
from peaklens_core.signatures.doubtful import doubtful_peaks
from peaklens_core.signatures.genes import strength
from peaklens_core.support.blas import one_blas_thread

FDR = 0.05
DOUBTFUL_SHARE = 0.25  # of a hit's distance beyond the baseline's, from which it rests on doubt
VEHICLE, POSITIVE_CONTROL, TREATED = "vehicle", "positive control", "treated"
SAMPLE_FIELDS = ("cell_id", "pert_time")  # wells that differ in these are judged apart


@dataclass(frozen=True, eq=False, repr=False)
class Activity:
    """Which wells and compounds are active at the false discovery rate `fdr`.

    `wells` has a row per kept well:

    | Column | Meaning |
    |---|---|
    | `treatment`, `compound`, `role` | From the plate map |
    | `baseline` | "vehicle", "plate" if its typical well stood in, or "" if it was not judged |
    | `distance` | From the baseline, as a multiple of a typical baseline well's |
    | `strength` | How many genes have a z-score of 2 or more in size |
    | `p`, `q`, `active` | The test. Vehicle wells have no `q` |
    | `odd` | A vehicle well that is unlike the others, and was left out of the baseline |
    | `doubtful_peaks`, `rests_on_doubt` | A hit's `peaks`, and whether they matter |

    `compounds` has a row per compound: `other_names`, `wells`, `active_wells`, the largest
    `distance`, the smallest `q`, `lowest_active_dose` and its `unit`, `dose_pattern` in words,
    `dose_correlation`, `doses_agree` and `rests_on_doubt`.

    `peaks` lists the hits' doubtful peaks that no decision covers, weightiest first: `well`,
    `color`, `genes`, `reason`, and the `share` of the well's distance that each carries.
    """

    wells: pd.DataFrame
    compounds: pd.DataFrame
    peaks: pd.DataFrame
    fdr: float
    note: str  # what the wells were compared with, or why they were not

    def __repr__(self) -> str:
        return f"<Activity: {self.wells['active'].sum()} of {len(self.wells)} wells active>"

    def _repr_html_(self) -> str:
        return self.compounds.to_html(max_rows=20, float_format="{:.3g}".format, na_rep="")


def activity(result: Result, *, fdr: float = FDR) -> Activity:
    """Judge every kept well against the plate's vehicle wells. `fdr` is between 0 and 1.

    Without enough vehicle wells, the plate's typical well stands in. Without enough wells or
    without z-scores, nothing is called active, and the `note` says why.
    """
    if not 0 < fdr < 1:
        raise InputError(f"The false discovery rate must be between 0 and 1, not {fdr:g}.")
    with one_blas_thread():
        return result.derived.get(("activity", fdr), lambda _: _judge(result, fdr))


def roles(plate: Plate) -> pd.Series:
    """Whether each well is "vehicle", "positive control" or "treated"."""
    is_control = plate.annotations["pert_type"].str.contains("poscon", case=False)
    names = np.select([plate.is_vehicle, is_control], [VEHICLE, POSITIVE_CONTROL], TREATED)
    return pd.Series(names, plate.annotations.index)


def _judge(result: Result, fdr: float) -> Activity:
    plate, levels, kept = result.plate, result.levels, result.quality["kept"].to_numpy()
    departures, changes = np.full((2, *levels.z.shape), np.nan)
    distance, p = np.full((2, len(kept)), np.nan)
    baseline, odd = np.full(len(kept), "", object), np.zeros(len(kept), bool)
    places, sd = np.array([well_position(well) for well in plate.wells]), levels.calibrated_sd
    for at in _alike(plate, kept & ~np.isnan(levels.z).all(axis=0)):
        removed = levels.artefacts.removed[:, at] if levels.artefacts else None
        found = compare(
            levels.fold_change[:, at], sd[:, at], plate.is_vehicle[at], places[at], removed
        )
        if found:
            departures[:, at], changes[:, at] = found.departures, found.changes
            distance[at], p[at], odd[at] = found.distance, found.p, found.odd
            baseline[at] = VEHICLE if found.on_vehicle else "plate"
    q = adjusted(np.where(plate.is_vehicle, np.nan, p))
    peaks = doubtful_peaks(result, np.flatnonzero(q <= fdr), departures, changes, distance)
    shares = peaks.groupby("well")["share"].agg(["size", "sum"]).reindex(plate.wells, fill_value=0)
    columns = {
        "treatment": treatments(plate),
        "compound": plate.annotations["pert_iname"],
        "role": roles(plate),
        "baseline": baseline,
        "distance": distance,
        "strength": strength(result).reindex(plate.wells, fill_value=0),
        "p": p,
        "q": q,
        "active": q <= fdr,
        "odd": odd,
        "doubtful_peaks": shares["size"],
        "rests_on_doubt": shares["sum"] >= DOUBTFUL_SHARE,
    }
    wells = pd.DataFrame(columns, result.quality.index)[kept]
    signatures = pd.DataFrame(departures[:, kept], columns=wells.index)
    note = levels.why_no_z or _note(wells)
    if not result.settings.corrects_artefacts and wells["q"].notna().any():
        note += " Artefact correction is off, so only the strongest wells stand out."
    return Activity(wells, compound_table(plate, wells, signatures), peaks, fdr, note)


def _alike(plate: Plate, usable: np.ndarray) -> list[np.ndarray]:
    """The wells of each cell line and time. Those that name none join the commonest."""
    table = plate.annotations.reindex(columns=SAMPLE_FIELDS, fill_value="")[usable]
    for field, values in table.items():
        if (named := values[values != ""]).size:
            table[field] = values.mask(values == "", named.mode()[0])
    groups = table.groupby(list(SAMPLE_FIELDS)).indices.values()
    return [np.flatnonzero(usable)[group] for group in groups]


def _note(wells: pd.DataFrame) -> str:
    counts, sentences = wells["baseline"].value_counts(), []
    if VEHICLE in counts:
        used = (wells["role"] == VEHICLE) & (wells["baseline"] == VEHICLE) & ~wells["odd"]
        sentences.append(f"Wells are compared with {used.sum()} vehicle wells.")
    where = " of their cell line and time" * (len(counts) > 1)
    if "plate" in counts:
        sentences.append(
            f"With fewer than {ENOUGH_VEHICLES} vehicle wells{where}, {counts['plate']} wells are "
            "compared with the plate's typical well, so only those that stand out are active."
        )
    if "" in counts:
        sentences.append(
            f"{'Some wells are' if where else 'Activity is'} not judged, because that takes "
            f"{MIN_VEHICLES} vehicle wells or {MIN_WELLS} kept wells{where}."
        )
    return " ".join(sentences)
