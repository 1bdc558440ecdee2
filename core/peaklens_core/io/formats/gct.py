"""GCT: a tab-separated matrix with annotations. Version 1.3 is written; 1.2 is also read."""

import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from peaklens_core.io import limits
from peaklens_core.io.files import BadFile, FilePath, failures_named_after, is_gzipped
from peaklens_core.io.formats.matrix import (
    BLOCK_VALUES,
    AnnotatedMatrix,
    ColumnChoice,
    RowChoice,
    annotation_fields,
    checked_values,
    chosen_columns,
)
from peaklens_core.io.tables.encoding import as_text
from peaklens_core.io.tables.text import write_rows
from peaklens_core.support.parallel import Progress, silent

MISSING_NUMBER = re.compile(r"|n/?a|null|#[a-z/0]+[!?]?", re.I)  # the last are Excel's errors
# How files start that are often given a GCT file's name.
OTHER_FILES = {
    b"\x89HDF": "an HDF5 file. If it is a GCTX file, rename it to end in .gctx",
    b"\x1f\x8b": "a gzipped file. Rename it to end in .gct.gz",
    b"PK\3\4": "a workbook or a zip archive. Save or unpack it as tab-separated text",
}
MAX_LINE_BYTES = 128 * limits.MB  # the ids of all LINCS wells take 60 MB
PASS_VALUES = 100_000_000  # held from one pass through a file that is read in blocks

Line = tuple[int, str]


def write_gct(
    path: FilePath,
    matrix: np.ndarray | pd.DataFrame,
    row_annotations: pd.DataFrame,
    column_annotations: pd.DataFrame,
    *,
    decimals: int = 4,
) -> None:
    """Write a rows × columns matrix. The annotations are in its order and indexed by id."""
    write_gcts({Path(path): matrix}, row_annotations, column_annotations, decimals=decimals)


def write_gcts(
    matrices: Mapping[Path, np.ndarray | pd.DataFrame],
    row_annotations: pd.DataFrame,
    column_annotations: pd.DataFrame,
    *,
    decimals: int = 4,
) -> None:
    """`write_gct` for several files, whose shared annotations are spelled out once."""
    rows, columns = annotation_fields(row_annotations), annotation_fields(column_annotations)
    counts = len(row_annotations), len(column_annotations), len(rows) - 1, len(columns) - 1
    lines = ["#1.3", "\t".join(map(str, counts)), "\t".join([*rows, *columns.pop("id")])]
    lines += [
        "\t".join([name, *["na"] * (len(rows) - 1), *cells]) for name, cells in columns.items()
    ]
    leads = list(map("\t".join, zip(*rows.values(), strict=True)))
    for path, matrix in matrices.items():
        values = checked_values(matrix, row_annotations, column_annotations)
        write_rows(path, lines, leads, values, decimals=decimals)


def read_gct(path: FilePath, *, columns: ColumnChoice = None) -> AnnotatedMatrix:
    """Read a GCT file, gzipped or not, line by line. Only the chosen `columns` are kept."""
    with _opened(Path(path)) as text:
        chosen = chosen_columns(text.ids, columns, text.row_count + text.field_count, text.file)
        annotations = text.column_annotations(chosen)
        leads, values = [], np.empty((text.row_count, len(chosen)))
        for row, line in enumerate(text.rows()):
            leads.append(text.lead_cells(line))
            values[row] = text.numbers(line, chosen)
        return AnnotatedMatrix.of(values, text.row_annotations(leads), annotations, text.file)


def read_gct_blocks(
    path: FilePath, choose_rows: RowChoice, progress: Progress = silent
) -> Iterator[AnnotatedMatrix]:
    """Read some rows of a GCT file of any size as float32, a block of columns at a time.

    Text can only be read row by row, so a large file is gone through several times.
    """
    with _opened(Path(path)) as text:
        columns = text.column_annotations(range(len(text.ids)))
        rows = text.row_annotations([text.lead_cells(line) for line in text.rows()])
    chosen = choose_rows(rows)
    places = {row: place for place, row in enumerate(chosen.tolist())}
    per_pass, step = (max(most // max(len(chosen), 1), 1) for most in (PASS_VALUES, BLOCK_VALUES))
    values = np.empty((len(chosen), min(per_pass, len(columns))), np.float32)
    for first in range(0, len(columns), per_pass):
        wanted = list(range(first, min(first + per_pass, len(columns))))
        with _opened(Path(path)) as text:
            text.column_annotations([])
            for row, line in enumerate(text.rows()):
                if row in places:
                    done = (first + len(wanted) * row / len(rows)) / len(columns)
                    progress(f"Reading {text.file}", done)
                    values[places[row], : len(wanted)] = text.numbers(line, wanted)
        for start in range(0, len(wanted), step):
            block = columns.iloc[wanted[start : start + step]]
            part = values[:, start : start + len(block)].copy()
            yield AnnotatedMatrix.of(part, rows.iloc[chosen], block, text.file)


@contextmanager
def _opened(path: Path) -> Iterator[_Text]:
    opener = gzip.open if is_gzipped(path.name) else open
    with failures_named_after(path.name), opener(path, "rb") as stream:
        for start, what in OTHER_FILES.items():
            if stream.peek(len(start)).startswith(start):
                raise BadFile(path.name, f"It is not a GCT text file, but {what}.")
        with as_text(stream) as text:
            yield _Text(_lines(text, path.name), path.name)


def _lines(stream: IO[str], file: str) -> Iterator[Line]:
    blank = 0
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), ""), 1):
        if len(line) == MAX_LINE_BYTES:
            raise BadFile(file, f"Line {number} is over {limits.megabytes(MAX_LINE_BYTES)} long.")
        if not line.isspace():
            yield number, line.rstrip("\n")
        elif (blank := blank + 1) > limits.BLANK_LINES:
            raise BadFile(file, f"Over {limits.BLANK_LINES:,} lines are blank.")


def _shape(lines: Iterator[Line], file: str) -> tuple[int, ...]:
    """The counts of rows, columns, row fields and column fields."""
    version = next(lines, (0, ""))[1].strip('\t "')
    if version not in ("#1.2", "#1.3"):
        raise BadFile(file, "It is not a tab-separated GCT file, which starts with #1.3 or #1.2.")
    number, line = next(lines, (2, ""))
    counts = line.replace('"', "").split() + (["1", "0"] if version == "#1.2" else [])
    if len(counts) not in (2, 4) or not all(re.fullmatch("[0-9]{1,12}", n) for n in counts):
        raise BadFile(file, f"Line {number} must give the numbers of rows, columns and fields.")
    return (*map(int, counts), 0, 0)[:4]


class _Text:
    """A GCT file after its header. Take `column_annotations` first, and then `rows`."""

    def __init__(self, lines: Iterator[Line], file: str) -> None:
        self.file, self._lines = file, lines
        self.row_count, column_count, row_fields, self.field_count = _shape(lines, file)
        self._lead, self._width = 1 + row_fields, 1 + row_fields + column_count
        text_cells = (self.row_count + self.field_count + 1) * self._lead
        if column_count > limits.MATRIX_IDS or text_cells > limits.TABLE_CELLS:
            raise BadFile(file, "It declares more rows, columns or fields than the limits allow.")
        header = self._checked(next(lines, (3, "")))[1].split("\t", self._width)[: self._width]
        self._row_fields = list(map(_unquoted, header[1 : self._lead]))
        self.ids = list(map(_unquoted, header[self._lead :]))

    def column_annotations(self, chosen: Sequence[int]) -> pd.DataFrame:
        fields = {}
        for line in islice(self._lines, self.field_count):
            name = self.lead_cells(self._checked(line))[0]
            fields[name] = list(map(_unquoted, self._cells(line, chosen)))
        ids = pd.Index([self.ids[at] for at in chosen], dtype=object)
        return pd.DataFrame(fields, ids, dtype=object)

    def rows(self) -> Iterator[Line]:
        count, declared = 0, f"It declares {self.row_count:,} rows but has"
        for count, line in enumerate(map(self._checked, self._lines), 1):
            if count > self.row_count:
                actual = count + sum(1 for _ in self._lines)
                raise BadFile(self.file, f"{declared} {actual:,}. Line {line[0]} is extra.")
            yield line
        if count < self.row_count:
            raise BadFile(self.file, f"{declared} {count:,}, to line {self._last_line}.")

    def lead_cells(self, line: Line) -> list[str]:
        """The id and the row's annotations."""
        return list(map(_unquoted, line[1].split("\t", self._lead)[: self._lead]))

    def row_annotations(self, leads: list[list[str]]) -> pd.DataFrame:
        ids = pd.Index([cells[0] for cells in leads], dtype=object)
        return pd.DataFrame([cells[1:] for cells in leads], ids, self._row_fields, dtype=object)

    def numbers(self, line: Line, chosen: Sequence[int]) -> np.ndarray:
        if len(chosen) == len(self.ids) > 0:  # Twice as fast as making a string of each cell.
            with suppress(ValueError):
                cells = line[1].split("\t", self._lead)[-1]
                values = np.loadtxt([cells or "?"], delimiter="\t", comments=None, ndmin=1)
                return values.reshape(len(chosen))
        return _numbers(self._cells(line, chosen), line[0], self.file)

    def _cells(self, line: Line, chosen: Sequence[int]) -> list[str]:
        """The cells of the chosen columns, which ascend. Later ones are not split."""
        cells = line[1].split("\t", self._lead + (chosen[-1] + 1 if chosen else 0))
        return [cells[self._lead + at] for at in chosen]

    def _checked(self, line: Line) -> Line:
        self._last_line, text = line
        count, width = text.count("\t") + 1, self._width
        if count < width or (count > width and not text.endswith("\t" * (count - width))):
            raise BadFile(
                self.file,
                f"Line {line[0]} has {count:,} fields, but the file declares {width:,}: "
                f"{width - self._lead:,} columns after {self._lead} for the id and annotations.",
            )
        return line


def _unquoted(cell: str) -> str:
    """GCT has no quoting, but R and spreadsheets add it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _numbers(cells: list[str], line: int, file: str) -> np.ndarray:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([_number(_unquoted(cell), line, file) for cell in cells])


def _number(cell: str, line: int, file: str) -> float:
    try:
        return np.nan if MISSING_NUMBER.fullmatch(cell) else float(cell)
    except ValueError:
        raise BadFile(file, f"Line {line}: '{cell[:40]}' is not a number like 12.5.") from None
