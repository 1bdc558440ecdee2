"""Each well's genes in order of their z-scores, for enrichment and connectivity tools."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from peaklens_core.export.folder import file_stem
from peaklens_core.export.matrices import write_table
from peaklens_core.io.tables.text import safe_text
from peaklens_core.signatures import extreme_rows

GENES_PER_SET = 50
DIRECTIONS = ("UP", "DN")


class Signatures(NamedTuple):
    """What the lists are made from. The tables are probe ids × the wells that have z-scores."""

    name: str
    ranking: pd.DataFrame  # the z-scores, with their ties broken by effect
    values: dict[str, pd.DataFrame]  # the columns of the table of top genes
    genes: pd.DataFrame  # annotations
    treatments: pd.Series  # in words, by well
    row_ids: str = "probe"

    def path(self, folder: Path, ending: str) -> Path:
        return folder / f"{file_stem(self.name)}{ending}"

    def names(self, field: str = "") -> np.ndarray:
        """One annotation of every gene: by default its symbol, unless Entrez ids were asked for."""
        field = field or ("pr_gene_id" if self.row_ids == "entrez" else "pr_gene_symbol")
        return self.genes[field].map(safe_text).to_numpy()

    def top_sets(self) -> Iterator[tuple[str, str, np.ndarray]]:
        """Well, direction, and the rows of its strongest genes."""
        for well, z in self.ranking.items():
            sets = zip(DIRECTIONS, extreme_rows(z.to_numpy(), GENES_PER_SET), strict=True)
            yield from ((well, direction, rows) for direction, rows in sets if len(rows))


def write_top_genes(signatures: Signatures, folder: Path) -> None:
    """One row for each member of the GMT file's sets, with its z-score and fold change."""
    treatments = signatures.treatments.to_dict()
    members = [
        (well, treatments[well], direction, rank, row)
        for well, direction, rows in signatures.top_sets()
        for rank, row in enumerate(rows, 1)
    ]
    table = pd.DataFrame(members, columns=["well", "treatment", "direction", "rank", "row"])
    rows, wells = table.pop("row").to_numpy(int), table["well"]
    genes = signatures.genes.iloc[rows].filter(["pr_gene_id", "pr_gene_symbol", "pr_ensembl_id"])
    values = {
        name: of_wells.to_numpy(float)[rows, of_wells.columns.get_indexer(wells)].round(4)
        for name, of_wells in signatures.values.items()
    }
    table = table.join(genes.reset_index(names="pr_id")).assign(**values)
    write_table(signatures.path(folder, f"_top{GENES_PER_SET}_genes.tsv"), table, index=False)


def write_gmt(signatures: Signatures, folder: Path) -> None:
    """One file with gene symbols, as GSEA takes them, and one with Entrez ids, as CLUE does."""
    sets = [
        (f"{signatures.name}:{well}_{direction}", signatures.treatments[well] or "na", rows)
        for well, direction, rows in signatures.top_sets()
    ]
    for kind, field in (("symbols", "pr_gene_symbol"), ("entrez", "pr_gene_id")):
        genes = signatures.names(field)
        lines = (
            "\t".join([safe_text(name), safe_text(about), *filter(None, genes[rows])])
            for name, about, rows in sets
        )
        _write_lines(signatures.path(folder, f"_top{GENES_PER_SET}_{kind}.gmt"), lines)


def write_grp(signatures: Signatures, folder: Path) -> None:
    """Each of the GMT file's sets as a file of its own."""
    genes = signatures.names()
    for well, direction, rows in signatures.top_sets():
        _write_lines(signatures.path(folder / "grp", f"_{well}_{direction}.grp"), genes[rows])
    _write_background(signatures, folder)


def write_rnk(signatures: Signatures, folder: Path) -> None:
    """For each well, every gene with its score, from the most raised to the most lowered.

    GSEA sorts the genes again, so the scores have the digits that keep ties in order.
    """
    genes = signatures.names()
    for well, z in signatures.ranking.set_axis(genes).drop(index="", errors="ignore").items():
        ranked = z.dropna().sort_values(ascending=False, kind="stable")
        lines = map(
            "{}\t{:.12g}".format, ranked.index.to_numpy(object), ranked.tolist(), strict=True
        )
        _write_lines(signatures.path(folder / "rnk", f"_{well}.rnk"), lines)
    _write_background(signatures, folder)


def _write_background(signatures: Signatures, folder: Path) -> None:
    """The genes that could have been listed. Against the whole genome, every list is enriched."""
    genes = dict.fromkeys(sorted(signatures.names()))
    _write_lines(signatures.path(folder, "_background.grp"), genes)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines if line), "utf-8", newline="\n")
