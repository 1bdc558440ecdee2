"""Annotated matrices, and their plain formats: GCT, GCTX and CSV."""

import csv
import io
from collections.abc import Iterator
from functools import lru_cache
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from peaklens_core.errors import InputError
from peaklens_core.export.folder import file_stem
from peaklens_core.io.formats.gct import write_gcts
from peaklens_core.io.formats.gctx import write_gctx
from peaklens_core.io.tables.text import safe_text, write_rows
from peaklens_core.plate.assay import Assay

GENE_FIELDS = {
    "color": "pr_analyte_num",
    "bead_set": "pr_bset_id",
    "entrez": "pr_gene_id",
    "symbol": "pr_gene_symbol",
    "ensembl": "pr_ensembl_id",
}


class Matrices(NamedTuple):
    """The values of one export."""

    name: str
    tables: dict[str, pd.DataFrame]  # kind, such as "GEX" -> genes × some of the wells
    zscores: pd.DataFrame  # the leading ones, whether or not they are among the tables
    genes: pd.DataFrame  # indexed by row id, in the order of the tables
    wells: pd.DataFrame  # indexed by well name
    about: dict[str, Any]  # for formats that can say how they were made

    @property
    def has_inferred_genes(self) -> bool:
        return "pr_is_lm" in self.genes

    def path(self, folder: Path, ending: str) -> Path:
        return folder / f"{file_stem(self.name)}{ending}"

    def samples(self, wells: pd.Index | None = None) -> pd.DataFrame:
        """Well annotations, indexed by sample id."""
        table = self.wells if wells is None else self.wells.loc[wells]
        return table.rename(index=lambda well: f"{self.name}:{well}").rename_axis("id")

    def with_row_ids(self, row_ids: str) -> Matrices:
        """The same with "probe" or "entrez" ids as rows. It must have probe ids now."""
        if row_ids == "probe":
            return self
        ids = pd.Index(self.genes["pr_gene_id"], name="id")
        for probe in self.genes.index[(ids == "") | ids.duplicated()]:
            raise InputError(f"Probe {probe} has no Entrez id of its own. Keep probe ids as rows.")
        return self._replace(
            tables={kind: table.set_axis(ids) for kind, table in self.tables.items()},
            zscores=self.zscores.set_axis(ids),
            genes=self.genes.assign(pr_id=self.genes.index).set_axis(ids),
        )


def gene_annotations(assay: Assay) -> pd.DataFrame:
    fields = [field for field in GENE_FIELDS if field != "ensembl" or any(assay.genes[field])]
    return assay.genes[fields].rename(columns=GENE_FIELDS).rename_axis("id")


def table_text(table: pd.DataFrame, separator: str = "\t", *, index: bool = True) -> str:
    """A small table, in which text stays text in a spreadsheet."""

    @lru_cache(maxsize=None, typed=True)  # A long table repeats few words.
    def word(value: object) -> str:
        return "" if pd.isna(value) else safe_text(value, quoted=True)

    def cell(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) and not isnan(value) else word(value)

    columns = [(table.index.name, table.index)] * index + list(table.items())
    cells = [map(cell, [name, *values.to_numpy(object)]) for name, values in columns]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(zip(*cells, strict=True))
    return text.getvalue()


def write_table(path: Path, table: pd.DataFrame, *, index: bool = True) -> None:
    path.write_text(table_text(table, index=index), "utf-8", newline="\n")


def write_gct_files(matrices: Matrices, folder: Path) -> None:
    for tables, genes, samples in _files(matrices, folder, "gct"):
        write_gcts(tables, genes, samples)


def write_gctx_files(matrices: Matrices, folder: Path) -> None:
    for tables, genes, samples in _files(matrices, folder, "gctx"):
        for path, table in tables.items():
            write_gctx(path, table, genes, samples)


def write_csv_files(matrices: Matrices, folder: Path) -> None:
    for tables, genes, samples in _files(matrices, folder, "csv"):
        fields = genes.filter(["pr_gene_id", "pr_gene_symbol", "pr_is_lm"])
        corner, *leads = table_text(fields, ",").splitlines()
        header = ",".join([corner, *table_text(samples[[]], ",").splitlines()[1:]])
        for path, table in tables.items():
            write_rows(path, [header], leads, table.to_numpy(), separator=",", missing="")
    # Without the byte order mark, Excel garbles µM.
    wells = table_text(_flags_as_numbers(matrices.samples()), ",")
    matrices.path(folder, "_wells.csv").write_text(wells, "utf-8-sig", newline="\n")


def _files(
    matrices: Matrices, folder: Path, extension: str
) -> Iterator[tuple[dict[Path, pd.DataFrame], pd.DataFrame, pd.DataFrame]]:
    """The tables that have the same wells, by their files under Broad's naming, and their axes."""
    by_wells: dict[tuple[str, ...], dict[Path, pd.DataFrame]] = {}
    for kind, table in matrices.tables.items():
        if table.size:
            path = matrices.path(folder, f"_{kind}_n{table.shape[1]}x{len(table)}.{extension}")
            values = table.astype("uint8") if table.dtypes.iloc[0].kind == "b" else table
            by_wells.setdefault(tuple(table.columns.tolist()), {})[path] = values
    numbered = matrices._replace(wells=_flags_as_numbers(matrices.wells))
    for wells, tables in by_wells.items():
        yield tables, _flags_as_numbers(matrices.genes), numbered.samples(pd.Index(wells))


def _flags_as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Broad's files and their readers have 1 and 0 for yes and no."""
    return table.astype(dict.fromkeys(table.select_dtypes(bool), int))
