"""Figures beside their targets."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Target:
    what: str
    measured: float
    bound: Literal["at least", "at most", "under"]
    limit: float
    decimals: int = 0

    @property
    def is_met(self) -> bool:
        if self.bound == "under":
            return self.measured < self.limit
        return self.measured >= self.limit if self.bound == "at least" else self.measured <= self.limit

    def __str__(self) -> str:
        verdict = "met" if self.is_met else "MISSED"
        return f"{verdict:<6} {self.what}: {self.measured:,.{self.decimals}f} ({self.bound} {self.limit:,})"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="   ", flush=True)
