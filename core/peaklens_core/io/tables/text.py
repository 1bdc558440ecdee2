"""How text and numbers are written in exported tables."""

import re
import unicodedata
from collections.abc import Buffer, Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from peaklens_core.support.parallel import filling_kernel, signed, unsigned

_POINT, _MINUS, _ZERO = b".-0"
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_SPELLED = str.maketrans(
    {"μ": "u", "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "κ": "kappa", "ß": "ss"}
    | dict.fromkeys("‐–—−", "-")
)


def safe_text(value: object, *, quoted: bool = False, ascii_only: bool = False) -> str:
    """`value` as one cell that no reader takes for a formula, a quoted field or a new cell.

    Tabs, line breaks and other control characters become a space. Text that a spreadsheet would
    run gets a leading apostrophe; numbers do not. Double quotes become single ones, unless the
    writer has `quoted` fields. `ascii_only` spells out other characters: `µM` becomes `uM`.
    """
    text = _BREAKS.sub(" ", str(value))
    if ascii_only and not text.isascii():
        letters = unicodedata.normalize("NFKD", text).translate(_SPELLED)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
        text = text.encode("ascii", "backslashreplace").decode()
    text = (text if quoted else text.replace('"', "'")).strip()
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def write_rows(
    path: Path,
    header: Iterable[str],
    leads: Iterable[str],
    matrix: np.ndarray,
    *,
    separator: str = "\t",
    decimals: int = 4,
    missing: str = "NaN",
) -> None:
    """Write the `header` lines, and then each row after its lead. Integers get no decimals."""
    rows = _number_rows(matrix, separator, decimals * (matrix.dtype.kind == "f"), missing)
    with path.open("wb") as file:
        file.writelines(f"{line}\n".encode() for line in header)
        for lead, row in zip(leads, rows, strict=True):
            file.writelines((lead.encode(), row, b"\n"))


def _number_rows(matrix: np.ndarray, separator: str, decimals: int, missing: str) -> list[Buffer]:
    """Each row's cells, with the one-letter `separator` before each."""
    values = np.ascontiguousarray(matrix, np.float64)
    largest = float(np.abs(values).max(initial=0, where=np.isfinite(values)))
    if largest * 10**decimals >= 2**62:  # too long for the kernel's whole numbers

        def cell(value: float) -> str:
            return separator + (f"{value:z.{decimals}f}" if np.isfinite(value) else missing)

        return ["".join(map(cell, row)).encode() for row in values]
    absent = np.frombuffer(missing.encode(), np.uint8)
    room = max(len(f"-{largest + 1:.{decimals}f}"), len(absent)) + 1
    out, starts = np.empty(values.size * room, np.uint8), np.empty(len(values) + 1, np.int64)
    _write_digits(values, decimals, ord(separator), absent, out, starts)
    return [out.data[start:end] for start, end in pairwise(starts.tolist())]


@filling_kernel
def _write_digits(
    values: np.ndarray,
    decimals: int,
    separator: int,
    absent: np.ndarray,
    out: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Fill `out` from its end, as digits come last first, and note where each row starts."""
    at, scale, one, ten = unsigned(len(out)), 10.0**decimals, unsigned(1), unsigned(10)
    starts[len(values)] = at
    for row in range(len(values) - 1, -1, -1):
        for value in values[row, ::-1]:
            if np.isfinite(value):
                rest = unsigned(signed(np.rint(abs(value) * scale)))
                is_negative = unsigned((value < 0) & (rest > 0))
                for _ in range(decimals):
                    at -= one
                    out[at], rest = _ZERO + np.uint8(rest % ten), rest // ten
                out[at - one] = _POINT
                at -= unsigned(decimals > 0)
                while True:
                    at -= one
                    out[at], rest = _ZERO + np.uint8(rest % ten), rest // ten
                    if not rest:
                        break
                out[at - one] = _MINUS  # A branch on the sign would be mispredicted half the time.
                at -= is_negative
            else:
                for letter in absent[::-1]:
                    at -= one
                    out[at] = letter
            at -= one
            out[at] = separator
        starts[row] = at
