"""How people in a history move between groups from one of their rows to the next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import Findings
from kernet_core.data.rows import CLOCK
from kernet_core.errors import NotComputable


@dataclass(frozen=True, eq=False)
class Moves:
    """`table` has a line per set and what came next: a set, a cause, or the end of follow-up.

    Its `to` numbers the sets, then the causes. Rows after which a person was censored, or went to
    a cluster that is not on show, come last, and `share` leaves out the censored. `usual_gap` is
    the median time between a person's rows, and `movers` are those seen in more than one set.
    """

    table: pd.DataFrame
    usual_gap: float
    people: int
    movers: int

    @classmethod
    def of(cls, findings: Findings) -> "Moves":
        if not findings.is_history:
            raise NotComputable("Only a history shows how people move between groups.")
        rows, n_sets, n_causes = findings.rows, len(findings.sets), len(findings.causes)
        clock = rows.frame[CLOCK].to_numpy(dtype=float)
        order = np.lexsort((clock, rows.y.people))
        person, label = rows.y.people[order], rows.labels(findings.sets)[order]
        cause, goes_on = rows.y.cause[order].astype(int), np.r_[np.diff(person) == 0, False]
        elsewhere, censored = n_sets + n_causes, n_sets + n_causes + 1
        next_set = np.roll(np.where(label < 0, elsewhere, label), -1)
        to = np.where(goes_on, next_set, np.where(cause > 0, n_sets + cause - 1, censored))
        steps = pd.DataFrame({"set": label, "to": to, "person": person})[label >= 0]

        every = pd.MultiIndex.from_product(
            [range(n_sets), range(censored + 1)], names=["set", "to"]
        )
        counts = steps.groupby(["set", "to"])["person"].agg(rows="size", people="nunique")
        table = counts.reindex(every, fill_value=0).reset_index()
        seen = table["rows"].where(table["to"] != censored)
        table["share"] = seen / seen.groupby(table["set"]).transform("sum")
        names = [*findings.sets.names, *findings.causes, "Another cluster", "Censored"]
        table = table.assign(name=np.take(names, table["set"]), next=np.take(names, table["to"]))
        if (label >= 0).all():
            table = table[table["to"] != elsewhere].reset_index(drop=True)
        gaps = np.diff(clock[order])[goes_on[:-1]]
        moved = steps["person"][(steps["to"] != steps["set"]) & (steps["to"] < n_sets)]
        usual_gap = float(np.median(gaps)) if len(gaps) else np.nan
        return cls(table, usual_gap, steps["person"].nunique(), moved.nunique())
