"""Printing results."""

import pandas as pd


def print_table(title, table):
    """A DataFrame as Markdown, with three significant digits."""

    def cell(value):
        return "" if pd.isna(value) else f"{value:.0f}" if value >= 1000 else f"{value:.3g}"

    lines = [["", *map(str, table.columns)], ["---"] * (len(table.columns) + 1)]
    lines += [[str(name), *map(cell, row)] for name, row in table.iterrows()]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
