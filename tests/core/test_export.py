import csv
import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import h5py
import numpy as np
import pandas as pd
import pytest

from peaklens_core import Decision, InputError, analyze, read_plate
from peaklens_core.export import FORMATS, ExportExists, export, export_level5, repeat
from peaklens_core.io.decisions_file import read_decisions
from peaklens_core.io.files import InputFile
from peaklens_core.replicates import combine
from peaklens_core.workspace import Design, Workspace
from small_plates import FAILED_WELL, NAME, contents, small_plate, write_plate

HOSTILE = '=HYPERLINK("x")<script>alert(1)</script>\tµ'
DECISIONS = [
    Decision("swap", "A02", 12, note=HOSTILE, user="<img src=x>"),
    Decision("no_call", "A03", 13),
    Decision("take", "A04", 14, method="kmeans"),
    Decision("mask", (), 15, low=0.0, high=3.0),
    Decision("exclude_well", "A12"),
]


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    return write_plate(tmp_path_factory.mktemp("raw"))


@pytest.fixture(scope="module")
def result(raw):
    plate = read_plate(raw)
    annotations = plate.annotations.assign(**{"a/b": HOSTILE, "id": "mine"})
    annotations.loc[["A07", FAILED_WELL], "pert_iname"] = HOSTILE
    return analyze(replace(plate, annotations=annotations), alpha_c=0.02, decisions=DECISIONS)


@pytest.fixture(scope="module")
def made(result, raw, tmp_path_factory):
    return export(result, tmp_path_factory.mktemp("out"), formats=FORMATS, inputs=[raw])


def expected_tables(result):
    return {
        "GEX": result.expression,
        "NORM": result.calibrated,
        "QNORM": result.normalized,
        "ZSPC": result.zscores,
        "CURATED": result.curated,
        **{f"SD{level}": result.uncertainty(level) for level in (2, 3, 4)},
    }


def read_matrix(path):
    """Without the package's readers: probe ids × sample ids."""
    if path.suffix == ".csv":
        return pd.read_csv(path, index_col=0).iloc[:, 2:]
    if path.suffix == ".gctx":
        with h5py.File(path) as file:
            ids = (file[f"0/META/{axis}/id"].asstr()[()] for axis in ("ROW", "COL"))
            return pd.DataFrame(file["0/DATA/0/matrix"][()].T, *ids)
    _, _, row_fields, column_fields = map(int, path.read_text("utf-8").splitlines()[1].split())
    table = pd.read_csv(path, sep="\t", skiprows=2, index_col=0, dtype=str)
    return table.iloc[column_fields:, row_fields:].astype(float)


@pytest.mark.parametrize("extension", ["gct", "gctx", "csv"])
def test_matrices_hold_the_result_under_broad_s_names(result, made, extension):
    for kind, expected in expected_tables(result).items():
        wells = 12 if kind in ("GEX", "SD2", "CURATED") else 10
        table = read_matrix(made.folder / f"{NAME}_{kind}_n{wells}x{len(expected)}.{extension}")
        assert list(table.index) == list(expected.index)
        assert list(table.columns) == [f"{NAME}:{well}" for well in expected.columns]
        np.testing.assert_allclose(table, expected.astype(float), atol=6e-5, rtol=1e-6)
    assert result.curated.to_numpy().sum() >= 4 and result.zscores.isna().to_numpy().sum() == 2


def test_anndata_holds_every_level_and_the_plate_map(result, made):
    import anndata

    data = anndata.read_h5ad(made.folder / f"{NAME}.h5ad")
    for kind, expected in expected_tables(result).items():
        full = expected.reindex(columns=list(result.plate.wells)).T.astype(float)
        np.testing.assert_allclose(data.layers[kind], full, rtol=1e-6)
    np.testing.assert_array_equal(data.X, data.layers["ZSPC"])
    assert list(data.obs["qc_kept"]) == list(result.quality["kept"])
    assert set(data.obs["a_b"]) == {HOSTILE}
    assert list(data.var["pr_gene_id"]) == list(result.plate.assay.genes["entrez"])


def test_marginals_give_the_intervals_and_the_calibrated_values(result, made):
    with h5py.File(made.folder / f"{NAME}_marginals.h5") as file:
        interval = np.interp([0.05, 0.95], file["levels"][()], file["data"][3, 5])
        assert interval == pytest.approx(result.calls.interval(3, 5))
        probe, sample = file["rowid"].asstr()[3], file["colid"].asstr()[5]
        line = file["calibration/slope"][5], file["calibration/intercept"][5]
        calibrated = np.polyval(line, file["position"][3, 5])
    assert calibrated == pytest.approx(result.calibrated.loc[probe, sample.split(":")[1]])


def test_gene_sets_run_from_the_strongest_gene(result, made):
    z, genes = result.zscores["A08"].sort_values(), result.plate.assay.genes
    for kind, column in (("symbols", "symbol"), ("entrez", "entrez")):
        lines = (made.folder / f"{NAME}_top50_{kind}.gmt").read_text("utf-8").splitlines()
        sets = {name: members for name, _, *members in (line.split("\t") for line in lines)}
        assert sets[f"{NAME}:A08_DN"] == list(genes.loc[z.index[z < 0], column])
        assert sets[f"{NAME}:A08_UP"] == list(genes.loc[z.index[z > 0][::-1], column])
        assert f"{NAME}:{FAILED_WELL}_UP" not in sets


def test_users_text_stays_text_in_spreadsheets(made):
    tables = [path for path in made.files if path.suffix in (".gct", ".csv", ".tsv", ".gmt")]
    cells = []
    for path in tables:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            rows = csv.reader(stream, delimiter="," if path.suffix == ".csv" else "\t")
            cells += [cell for row in rows for cell in row if "HYPERLINK" in cell]
    assert len(cells) > 100 and all(cell.startswith("'=") for cell in cells)


def test_the_report_fetches_nothing_and_shows_text_as_text(made):
    tags, links, text = set(), [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            text.append(data)

    Page().feed((made.folder / f"{NAME}_report.html").read_text("utf-8"))
    assert "svg" in tags and not tags & {"script", "img"} and links == ["data:,"]
    assert {HOSTILE, "<img src=x>", "10 of 12", "excluded by a curator"} <= set(text)


def test_the_manifest_and_the_decisions_record_the_analysis(result, made):
    manifest = json.loads((made.folder / "manifest.json").read_text())
    assert manifest["settings"]["alpha_c"] == manifest["parameters"]["alpha_c"] == 0.02
    assert manifest["reference_wells"] == list(result.zscores.columns)
    assert set(manifest["dropped_wells"]) == {FAILED_WELL, "A12"}
    assert len(manifest["plate"]["sources"]) == 14
    assert {*manifest["files"], "manifest.json"} == set(contents(made.folder))
    assert read_decisions(made.folder / "decisions.tsv", result.plate) == result.decisions


def test_repeating_gives_the_same_bytes(made, tmp_path):
    again = repeat(made.folder, tmp_path)
    assert (again.differing, again.other_software) == ((), ())
    assert contents(again.export.folder) == contents(made.folder)


def test_repeating_needs_only_the_manifest_and_the_reads(tmp_path):
    folder, workspace = write_plate(tmp_path), Workspace(tmp_path / "saved")
    uploaded = InputFile("upload.csv", b"well,drug\nA01,DMSO\nA02,DMSO\nA03,DMSO\n")
    plate = Design(plate_map=uploaded, ratio=3).apply(read_plate(folder))
    first = export(analyze(plate, method="kmeans", reference="vehicle"), tmp_path / "first")
    assert any("_ZSVC_" in file.name for file in first.files)
    manifest = shutil.copy(first.folder / "manifest.json", tmp_path / "sent.json")
    with pytest.raises(InputError, match="were not found"):
        repeat(manifest, tmp_path / "again")
    (folder / f"{NAME}.map").write_text("well,drug\nA01,x\nA01,y\n")
    (folder / f"{NAME}.chip").unlink()
    workspace.remember(plate, folder)
    assert repeat(manifest, tmp_path / "again", workspace=workspace).differing == ()

    other = write_plate(tmp_path / "other", seed=3)
    shutil.copy(other / f"{NAME}_A05.lxb", folder)
    with pytest.raises(InputError, match=f"Changed or new files: {NAME}_A05.lxb.$"):
        repeat(manifest, tmp_path / "never", inputs=[folder])
    assert not (tmp_path / "never").exists()


def test_an_export_is_replaced_only_on_request_and_other_files_never(result, raw, tmp_path):
    first = export(result, tmp_path, formats="csv")
    (first.folder / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ExportExists, match="earlier export"):
        export(result, tmp_path)
    assert contents(tmp_path) == before
    second = export(result, tmp_path, replace=True)
    assert set(tmp_path.rglob("*")) == {first.folder, first.folder / "notes.txt", *second.files}
    with pytest.raises(ExportExists, match="is not an export"):
        export(result, raw.parent, replace=True)


def test_a_failure_midway_leaves_nothing_and_harms_nothing(result, tmp_path):
    def disk_fills(stage, done):
        if done:
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        export(result, tmp_path, formats=["gct", "gmt"], progress=disk_fills)
    assert not list(tmp_path.iterdir())
    (tmp_path / f".{NAME}.unfinished-killed").mkdir()
    export(result, tmp_path, formats="gmt")
    before = contents(tmp_path)
    with pytest.raises(OSError, match="No space"):
        export(result, tmp_path, replace=True, progress=disk_fills)
    assert contents(tmp_path) == before and [path.name for path in tmp_path.iterdir()] == [NAME]


def test_a_plate_s_name_cannot_lead_out_of_the_folder(tmp_path):
    plate = replace(small_plate(wells=3, failed=[]), name="../up")
    made = export(analyze(plate, method="kmeans"), tmp_path / "out", formats=["gct", "gmt"])
    assert all(file.resolve().parent.parent == tmp_path / "out" for file in made.files)


@pytest.mark.parametrize("failed", [[], ["A01"]])
def test_a_single_well_exports_in_every_format(tmp_path, failed):
    made = export(analyze(small_plate(wells=1, failed=failed)), tmp_path, formats=FORMATS)
    assert len(list(made.folder.glob("*_GEX_n1x*"))) == 3
    assert len(list(made.folder.glob("*_NORM_*"))) == (0 if failed else 3)


def test_formats_are_checked(result, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'gctx'"):
        export(result, tmp_path, formats="gctxx")
    with pytest.raises(InputError, match="k-means has no posteriors"):
        export(result.retune(method="kmeans"), tmp_path, formats="marginals")


def test_level_5_has_both_rules_and_their_weights_and_repeats(tmp_path):
    folders = [write_plate(tmp_path / "raw", replicate=number) for number in (1, 2, 3)]
    results = [analyze(read_plate(folder), method="bayes") for folder in folders]
    results[1] = results[1].curate([Decision("exclude_well", "A07")])
    made = export_level5(results, tmp_path, formats=FORMATS, inputs=[tmp_path / "raw"])
    assert made.folder.name == "SIMULATED_PLATE_24H_level5"
    measures = pd.read_csv(next(made.folder.glob("*_replicates.tsv")), sep="\t", index_col=0)
    for rule, kind in (("qiu", "COMPZ"), ("modz", "MODZ")):
        expected = combine(results, rule=rule)
        table = read_matrix(next(made.folder.glob(f"*_{kind}_*.gct")))
        np.testing.assert_allclose(table, expected.zscores, atol=6e-5)
        weights = measures.filter(like=f"{rule}_weight")
        np.testing.assert_allclose(weights, expected.weights, rtol=1e-5)
    wells = pd.read_csv(next(made.folder.glob("*_wells.csv")), index_col=0)
    np.testing.assert_allclose(wells["tas"], expected.wells["tas"], atol=6e-5)
    used = wells.loc["SIMULATED_PLATE_24H:A07", "distil_id"]
    assert used == f"{folders[0].name}:A07|{folders[2].name}:A07"
    assert repeat(made.folder, tmp_path / "again").differing == ()
