import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmappy_reader import read_with_cmappy
from peaklens_core.errors import InputError
from peaklens_core.io.formats.gct import read_gct, write_gct
from peaklens_core.io.formats.gctx import read_gctx, write_gctx
from peaklens_core.io.tables.text import safe_text, write_rows

VALUES = np.array([[1.5, -2.25, np.nan], [580130, np.inf, 0.0625]])
ROWS = pd.DataFrame({"pr_analyte_num": [11, 12], "symbol": ["PSME1", ""]}, ["200814_at", "7416"])
COLUMNS = pd.DataFrame(
    {"note": ['"a\tb\nc', "=1+1", "10 µM"], "dose/unit": [0.5, np.nan, -1], "id": list("xyz")},
    ["P:A01", "P:A02", "Q:A01"],
)
FORMATS = {"gct": (write_gct, read_gct), "gctx": (write_gctx, read_gctx)}
FINITE = np.where(np.isfinite(VALUES), VALUES, np.nan)
SMALL = "#1.3\n2\t2\t1\t1\nid\tsym\tP:A01\tP:A02\ndose\tna\t1\t2\na\tA\t1\t2\nb\tB\t3\t4\n"


def test_cmappy_reads_both_formats(tmp_path, pytestconfig):
    paths = [tmp_path / f"a.{ending}" for ending in FORMATS]
    for path, (write, _) in zip(paths, FORMATS.values(), strict=True):
        write(path, VALUES, ROWS, COLUMNS)
    files = read_with_cmappy(paths, pytestconfig)
    for (values, rows, columns), unit in zip(files, ["µM", "uM"], strict=True):
        np.testing.assert_array_equal(values.loc[ROWS.index, COLUMNS.index].astype(float), FINITE)
        assert list(rows["pr_analyte_num"]) == [11, 12]
        assert list(rows["symbol"].isna()) == [False, True]
        assert list(columns["note"]) == ["'a b c", "'=1+1", f"10 {unit}"]
        np.testing.assert_array_equal(columns["dose_unit"], [0.5, np.nan, -1])


@pytest.mark.parametrize("ending", FORMATS)
def test_round_trip_of_chosen_columns(tmp_path, ending):
    write, read = FORMATS[ending]
    for name in "ab":
        write(tmp_path / name, VALUES, ROWS, COLUMNS)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    np.testing.assert_array_equal(read(tmp_path / "a").values, FINITE)
    matrix = read(tmp_path / "a", columns=["Q:A01", "P:A01", "absent"])
    assert matrix.values.loc["7416"].to_dict() == {"P:A01": 580130, "Q:A01": 0.0625}
    assert matrix.row_annotations.to_dict("list") == ROWS.astype(str).to_dict("list")
    assert list(matrix.column_annotations["id_"]) == ["x", "z"]
    assert read(tmp_path / "a", columns=lambda name: False).values.shape == (2, 0)


def test_gctx_layout(tmp_path):
    write_gctx(tmp_path / "a.gctx", VALUES, ROWS, COLUMNS)
    with h5py.File(tmp_path / "a.gctx") as file:
        matrix = file["0/DATA/0/matrix"]
        assert file.attrs["version"] == b"GCTX1.0"
        assert (matrix.shape, matrix.dtype, matrix.compression) == ((3, 2), np.float32, None)
        assert file["0/META/ROW/id"].dtype == "S9"


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(text=st.text('=+-@"\t\r\n\0\x85\u2028\xa0 /.1é＝点'), ending=st.sampled_from(list(FORMATS)))
def test_any_annotation_stays_one_harmless_cell(tmp_path_factory, text, ending):
    write, read = FORMATS[ending]
    path = tmp_path_factory.getbasetemp() / "any"
    write(path, VALUES, ROWS, pd.DataFrame({text: [text, "b", "c"]}, COLUMNS.index))
    matrix = read(path)
    np.testing.assert_array_equal(matrix.values, FINITE)
    cell, *others = matrix.column_annotations.iloc[:, 0]
    assert others == ["b", "c"]
    assert not cell.startswith(("=", "+", "-", "@", '"')) or np.isfinite(float(cell))


def written_rows(folder, values, **options):
    write_rows(folder / "rows", [], ["µ"] * len(values), values, **options)
    return (folder / "rows").read_bytes().decode().split("\n")[:-1]


def test_safe_text_and_numbers(tmp_path):
    assert [safe_text(t) for t in ["-3.5e2", "-2+3", " @x", "(+)-JQ1"]] == [
        "-3.5e2",
        "'-2+3",
        "'@x",
        "(+)-JQ1",
    ]
    assert safe_text('5" wide', quoted=True) == '5" wide'
    assert safe_text("TNF-α é 点", ascii_only=True) == "TNF-alpha e \\u70b9"
    assert written_rows(tmp_path, VALUES, separator=",", decimals=2, missing="") == [
        "µ,1.50,-2.25,",
        "µ,580130.00,,0.06",
    ]
    assert written_rows(tmp_path, np.array([[True, False]])) == ["µ\t1\t0"]


@pytest.mark.parametrize(("decimals", "exponent"), [(0, 6), (2, 3), (4, 6), (6, 0), (4, 30)])
def test_numbers_are_written_as_python_writes_them(tmp_path, decimals, exponent):
    rng = np.random.default_rng(decimals)
    values = rng.normal(size=(20, 50)) * 10 ** rng.uniform(-6, exponent, (20, 50))
    values[0, :3] = [0, -9.9999999, 99.9999999]
    expected = ["µ" + "".join(f";{value:z.{decimals}f}" for value in row) for row in values]
    assert written_rows(tmp_path, values, separator=";", decimals=decimals) == expected


def test_version_1_2_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeff#1.2\t\t\r\n2\t1\t\r\nName\tDescription\tP:A01\r\n"
    text += '"a"\t"x, y"\tNA\t\r\nb\t\t2\r\n\t\t\r\n'
    (tmp_path / "a.gct.gz").write_bytes(gzip.compress(text.encode()))
    matrix = read_gct(tmp_path / "a.gct.gz")
    np.testing.assert_array_equal(matrix.values.loc[["a", "b"], "P:A01"], [np.nan, 2])
    assert list(matrix.row_annotations["Description"]) == ["x, y", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a tab-separated GCT"),
        ("#1.3\nmany\n", "Line 2 must give"),
        (SMALL.replace("2\t2\t1", "2\t3\t1"), "Line 3 has 4 fields, but the file declares 5"),
        (SMALL.replace("2\t2\t1", "3\t2\t1"), "declares 3 rows but .* 2"),
        (SMALL + "c\tC\t5\t6\nd\tD\t7\t8\n", "declares 2 rows but .* 4.*ine 7"),
        (SMALL[:-3], "Line 6 has 3 fields"),
        (SMALL.replace("\t4", "\t4,5"), "Line 6: '4,5' is not a number"),
        (SMALL.replace("b\tB", "a\tB"), "row id 'a' twice"),
    ],
)
def test_bad_gct(tmp_path, text, message):
    (tmp_path / "a.gct").write_text(text)
    with pytest.raises(InputError, match=f"^a.gct: .*{message}"):
        read_gct(tmp_path / "a.gct")


@pytest.mark.parametrize(
    ("replacement", "message"),
    [(np.zeros((2, 3)), r"shape \(2, 3\)"), (h5py.ExternalLink("other.h5", "/x"), "does not hold")],
)
def test_bad_gctx(tmp_path, replacement, message):
    write_gctx(tmp_path / "a.gctx", VALUES, ROWS, COLUMNS)
    with h5py.File(tmp_path / "a.gctx", "a") as file:
        del file["0/DATA/0/matrix"]
        file["0/DATA/0/matrix"] = replacement
    with pytest.raises(InputError, match=message):
        read_gctx(tmp_path / "a.gctx")
    (tmp_path / "a.gctx").write_text(SMALL)
    with pytest.raises(InputError, match="a GCT text file"):
        read_gctx(tmp_path / "a.gctx")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_gct_file_that_excel_saved(tmp_path, encoding):
    text = "#1.3\n2\t2\t0\t1\nid\ta\tb\ndose\t10 µM\t\nx\t1.5\t#VALUE!\ny\t#DIV/0!\t-2\n"
    (tmp_path / "a.gct").write_text(text, encoding, newline="\r\n")
    matrix = read_gct(tmp_path / "a.gct")
    np.testing.assert_array_equal(matrix.values, [[1.5, np.nan], [np.nan, -2]])
    assert matrix.column_annotations.loc["a", "dose"] == "10 µM"


def test_a_gctx_file_under_the_name_of_a_gct_file(tmp_path):
    ids = pd.DataFrame(index=["a"])
    write_gctx(tmp_path / "a.gct", np.eye(1), ids, ids)
    with pytest.raises(InputError, match=r"HDF5 file.*rename it to end in \.gctx"):
        read_gct(tmp_path / "a.gct")
