"""What GCT and GCTX share: a matrix with annotated rows and columns."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from peaklens_core.io import limits
from peaklens_core.io.files import BadFile
from peaklens_core.io.tables.text import safe_text

MISSING_ANNOTATION = "-666"

# Column ids, a test of a column id, or None for all columns.
ColumnChoice = Collection[str] | Callable[[str], bool] | None
# Given every row's annotations, indexed by id, it returns the positions of the rows to read.
RowChoice = Callable[[pd.DataFrame], np.ndarray]
BLOCK_VALUES = 4_000_000  # handed over at a time from a file that is read in blocks


class AnnotatedMatrix(NamedTuple):
    """Ids are text. Annotations are text too, "" where missing, and are indexed by id."""

    values: pd.DataFrame
    row_annotations: pd.DataFrame
    column_annotations: pd.DataFrame

    @classmethod
    def of(
        cls, values: np.ndarray, rows: pd.DataFrame, columns: pd.DataFrame, file: str
    ) -> AnnotatedMatrix:
        for kind, ids in (("row", rows.index), ("column", columns.index)):
            if ids.has_duplicates:
                raise BadFile(file, f"It has the {kind} id '{ids[ids.duplicated()][0]}' twice.")
        rows, columns = (
            t.mask(t.isin([MISSING_ANNOTATION, "-666.0"]), "") for t in (rows, columns)
        )
        return cls(pd.DataFrame(values, rows.index, columns.index, copy=False), rows, columns)


def chosen_columns(
    ids: Sequence[str], choice: ColumnChoice, row_count: int, file: str
) -> list[int]:
    """The positions of the chosen ids, in the file's order."""
    wanted = choice if choice is None or callable(choice) else set(choice).__contains__
    positions = [at for at, name in enumerate(ids) if wanted is None or wanted(name)]
    if len(positions) * row_count > limits.MATRIX_VALUES:
        cause = f"It is over the limit of {limits.MATRIX_VALUES:,} values. Choose fewer columns."
        raise BadFile(file, cause)
    return positions


def annotation_fields(
    annotations: pd.DataFrame, *, ascii_only: bool = False
) -> dict[str, list[str]]:
    """`id` and every annotation as harmless text, under distinct names that HDF5 accepts."""
    fields = {"id": [_cell(name, ascii_only) for name in annotations.index.to_numpy(object)]}
    for heading, values in annotations.items():
        name = re.sub(r"/|^\.?$", "_", safe_text(heading, ascii_only=ascii_only))
        while name in fields:
            name += "_"
        fields[name] = [_cell(value, ascii_only) for value in values.to_numpy(object)]
    return fields


@lru_cache(maxsize=2**14, typed=True)  # Annotations repeat few words.
def _cell(value: object, ascii_only: bool) -> str:
    text = "" if pd.isna(value) else safe_text(value, ascii_only=ascii_only)
    return text or MISSING_ANNOTATION


def checked_values(
    matrix: np.ndarray | pd.DataFrame, rows: pd.DataFrame, columns: pd.DataFrame
) -> np.ndarray:
    values = np.asarray(matrix)
    if values.shape != (len(rows), len(columns)):
        raise ValueError(f"{values.shape} values for {len(rows)} rows and {len(columns)} columns")
    return values
