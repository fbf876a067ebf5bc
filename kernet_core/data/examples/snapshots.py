"""Made-up monthly snapshots of subscribers, whose true risks are known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.survival.outcome import Outcome

FIRST_MONTH = np.datetime64("2023-01")
# People had been signing up for this many months when the snapshots begin.
_EARLIER_MONTHS = 30
# The share of a month's departure from a person's usual use that is left a month later.
_MEMORY = 0.8
_TICKETS = 0.25
_PATHS = 200


@dataclass(frozen=True, eq=False)
class Snapshots:
    """A row per subscriber and month, by person and then by time.

    `outcome` runs from the tenure in months at each snapshot to a month later, and `month` counts
    from the first snapshot. Those who left before then are missing, as in a real export.
    """

    features: pd.DataFrame
    outcome: Outcome
    month: Ints
    renewal: int

    def __len__(self) -> int:
        return len(self.month)

    def __getitem__(self, rows: Any) -> "Snapshots":
        features = self.features.iloc[rows].reset_index(drop=True)
        return replace(self, features=features, outcome=self.outcome[rows], month=self.month[rows])

    def before(self, month: int) -> "Snapshots":
        """What an export on the first day of this month would hold."""
        return self[self.month < month]

    def landmarks(self) -> Rows:
        """Every row as a starting point, as a model takes a history."""
        frame = self.features.assign(**{CLOCK: self.outcome.entries})
        return Rows(frame, self.outcome.from_each_row())

    def table(self) -> pd.DataFrame:
        """The export. `cancelled` says whether the person left in the month after the snapshot."""
        start, months = self.outcome.entries.astype(int), FIRST_MONTH + self.month
        timing = {
            "customer_id": self.outcome.people + 100_001,
            "signup_date": (months - start).astype("datetime64[ns]"),
            "snapshot_date": months.astype("datetime64[ns]"),
            "tenure_start": start,
            "tenure_end": start + 1,
        }
        table = pd.concat([pd.DataFrame(timing), self.features], axis=1)
        return table.assign(cancelled=np.where(self.outcome.event, "yes", "no"))

    def true_risk(self, months: ArrayLike) -> Floats:
        """Each row's chance of leaving within whole months of its snapshot, shaped (rows, months).

        It is exact for one month, and after that a mean over simulated courses of use.
        """
        months, rng = np.asarray(months, dtype=int), np.random.default_rng(0)
        traits, staying = _Traits.of(self.features), np.zeros((months.max() + 1, len(self)))
        for _ in range(_PATHS):
            use = _use(self.features["hours"]) - traits.usual
            tickets, stays = self.features["tickets"].to_numpy(), np.ones(len(self))
            for ahead in range(1, len(staying)):
                tenure = self.outcome.entries + ahead
                stays *= 1 - traits.chance(use, tickets, tenure, self.renewal)
                staying[ahead] += stays
                use, tickets = _drift(use, rng), rng.poisson(_TICKETS, len(self))
        staying[0] = _PATHS
        return 1 - staying[months].T / _PATHS


def subscriber_snapshots(
    n: int = 30_000, seed: int = 0, *, months: int = 24, renewal: int = 12
) -> Snapshots:
    """`n` subscribers seen over this many months. Their use drifts, and low use makes them leave.

    Those on a contract seldom leave but at its end, every `renewal` months of their tenure.
    """
    rng, drawn = np.random.default_rng(seed), 3 * n + 50
    people = _people(drawn, rng)
    traits, joined = _Traits.of(people), rng.integers(-_EARLIER_MONTHS, months, drawn)
    use, active, seen = rng.normal(size=drawn), np.ones(drawn, dtype=bool), []
    for month in range(-_EARLIER_MONTHS, months):
        use, tickets = _drift(use, rng), rng.poisson(_TICKETS, drawn).astype(np.int16)
        hours = np.exp(2.5 + 0.6 * (use + traits.usual)).round(1).clip(0.1)
        tenure, here = month - joined, active & (joined <= month)
        chance = traits.chance(_use(hours) - traits.usual, tickets, tenure.clip(0) + 1, renewal)
        leaves = here & (rng.random(drawn) < chance)
        active &= ~leaves
        if month >= 0:
            who = np.flatnonzero(here)
            seen.append((who, tenure[who], hours[who], tickets[who], leaves[who]))
    who, tenure, hours, tickets, leaves = map(np.concatenate, zip(*seen, strict=True))
    person = np.unique(who, return_inverse=True)[1]
    kept = np.argsort(person, kind="stable")[: np.count_nonzero(person < n)]
    features = people.iloc[who[kept]].reset_index(drop=True)
    return Snapshots(
        features.assign(hours=hours[kept], tickets=tickets[kept]),
        Outcome(tenure[kept] + 1, leaves[kept], entry=tenure[kept], person=person[kept]),
        (joined[who] + tenure)[kept],
        renewal,
    )


@dataclass(frozen=True, eq=False)
class _Traits:
    """What never changes about each person: their usual use, and their log rates of leaving."""

    usual: Floats
    contract: Floats
    any_month: Floats
    at_renewal: Floats

    @classmethod
    def of(cls, people: pd.DataFrame) -> "_Traits":
        def has(name: str, level: str) -> Floats:
            return (people[name] == level).to_numpy(float)

        contract, price = has("plan", "contract"), (people["monthly_price"].to_numpy() - 20) / 8
        young = np.exp((18 - people["age"].to_numpy(float)) / 15)
        any_month = -4.1 - 1.8 * contract + 0.25 * price + 0.8 * young
        any_month += 0.4 * has("channel", "partner")
        at_renewal = -2.2 + 1.1 * has("auto_renew", "off") + 0.3 * price
        return cls(0.5 * has("device", "television"), contract, any_month, at_renewal)

    def chance(self, use: Floats, tickets: Ints, tenure: Floats, renewal: int) -> Floats:
        """Of leaving in the month that ends at this tenure. `use` is relative to the usual."""
        trouble = -0.75 * (use + self.usual) + 0.45 * np.minimum(tickets, 3)
        rate = np.exp(self.any_month + trouble) * (1 + np.exp(-tenure / 3))
        rate += self.contract * (tenure % renewal == 0) * np.exp(self.at_renewal + 0.7 * trouble)
        return -np.expm1(-rate)


def _people(n: int, rng: np.random.Generator) -> pd.DataFrame:
    def pick(**shares: float) -> pd.Categorical:
        codes = rng.choice(len(shares), n, p=list(shares.values()))
        return pd.Categorical.from_codes(codes, list(shares))

    columns = {
        "plan": pick(monthly=0.6, contract=0.4),
        "auto_renew": pick(on=0.7, off=0.3),
        "channel": pick(search=0.45, social=0.35, partner=0.2),
        "device": pick(phone=0.5, computer=0.3, television=0.2),
        "region": pick(north=0.3, south=0.25, east=0.25, west=0.2),
        "age": (18 + rng.gamma(3, 6, n)).clip(max=90).astype(np.int16),
        "monthly_price": rng.uniform(6, 34, n).round(2),
    }
    return pd.DataFrame(columns)


def _use(hours: ArrayLike) -> Floats:
    return (np.log(np.asarray(hours, dtype=float)) - 2.5) / 0.6


def _drift(use: Floats, rng: np.random.Generator) -> Floats:
    return _MEMORY * use + np.sqrt(1 - _MEMORY**2) * rng.normal(size=len(use))
