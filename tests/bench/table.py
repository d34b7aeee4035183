"""Samples, printed as a Markdown table of medians."""

import statistics
from collections import defaultdict


class Table:
    """Samples by row and column. A row in `ratios` also shows drover's lead over that column."""

    def __init__(self, title, ratios=None):
        self.title, self.ratios = title, ratios or {}
        self.samples = defaultdict(lambda: defaultdict(list))

    def add(self, row, column, *values):
        self.samples[row][column].extend(values)

    def lead(self, row, medians):
        peer = next((peer for start, peer in self.ratios.items() if row.startswith(start)), None)
        if not medians.get(peer) or not medians.get("drover"):
            return ""
        ratio = medians[peer] / medians["drover"]
        return f"{1 / ratio if '/s' in row else ratio:.1f}× {peer}"

    def print(self):
        columns = list({column: None for row in self.samples.values() for column in row})
        lead = ["drover's lead"] if self.ratios else []
        print(f"\n| {' | '.join([self.title, *map(str, columns), *lead])} |")
        print("|---|" + "--:|" * len(columns) + "---|" * len(lead))
        for row, samples in self.samples.items():
            medians = {column: statistics.median(values) for column, values in samples.items()}
            cells = [figure(medians[column]) if column in medians else "" for column in columns]
            print(
                f"| {' | '.join([row, *cells, *(self.lead(row, medians) for _ in lead)])} |",
                flush=True,
            )


def figure(value):
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
