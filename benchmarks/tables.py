"""Print results as Markdown, ready for docs/benchmarks.md."""

import pandas as pd


def print_table(title: str, frame: pd.DataFrame) -> None:
    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
