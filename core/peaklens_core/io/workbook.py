"""The cells of an Excel workbook, as text."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator

from peaklens_core.io import limits
from peaklens_core.io.files import BadFile, InputFile, extension, too_large

WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(file: InputFile) -> dict[str, Iterator[tuple[int, list[str]]]]:
    """For each visible sheet, its rows with their numbers. Formulas give their saved values."""
    import openpyxl

    if extension(file.name) in (".xls", ".ods"):
        raise BadFile(file.name, "This kind of workbook is not read. Save it as .xlsx or CSV.")
    try:
        content = io.BytesIO(file.unpacked(limits.WORKBOOK_BYTES))
        if (
            sum(part.file_size for part in zipfile.ZipFile(content).filelist)
            > limits.WORKBOOK_BYTES
        ):
            raise too_large(file.name, limits.WORKBOOK_BYTES)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            return {
                sheet.title: enumerate(_cells(sheet, file.name), 1)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except BadFile:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML parsers through.
        raise BadFile(file.name, f"It is not a readable Excel workbook ({error}).") from error


def _cells(sheet, file: str) -> list[list[str]]:  # type: ignore[no-untyped-def]
    sheet.reset_dimensions()  # The saved ones may be wrong.
    rows, count = [], 0
    for values in sheet.iter_rows(values_only=True):
        count += len(values) + 1
        if count > limits.TABLE_CELLS:
            raise BadFile(file, f"It is over the limit of {limits.TABLE_CELLS:,} cells.")
        rows.append([_text(value) for value in values])
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows[:30]] + rows[30:]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # what Excel itself keeps
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
