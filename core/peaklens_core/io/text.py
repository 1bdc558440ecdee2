"""How text and numbers are written in exported tables."""

import re
import unicodedata

import numpy as np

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


def format_rows(
    matrix: np.ndarray, *, separator: str = "\t", decimals: int = 4, missing: str = "NaN"
) -> list[str]:
    """Each row of a matrix as one line, without its line end. Integers get no decimals."""
    matrix = np.asarray(matrix)
    if matrix.dtype.kind == "f":
        matrix = np.where(np.isfinite(matrix), matrix, np.nan)
    template = separator.join(
        [f"%.{decimals}f" if matrix.dtype.kind == "f" else "%d"] * matrix.shape[1]
    )
    return [(template % tuple(row)).replace("nan", missing) for row in matrix.tolist()]
