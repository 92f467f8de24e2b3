"""What a scenario measured. A figure has a bound only if it checks correctness, and never for speed or size."""

import operator
from dataclasses import dataclass
from typing import Literal

_BOUNDS = {"at least": operator.ge, "at most": operator.le}


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    measured: float
    bound: Literal["at least", "at most"] | None = None
    limit: float = 0
    decimals: int = 0
    compared: tuple[str, str] | None = None  # its panel in the chart, and its bar
    is_unfinished: bool = False  # the count ended before its goal, so it is too low

    @property
    def has_failed(self) -> bool:
        return self.bound is not None and not _BOUNDS[self.bound](self.measured, self.limit)

    def cells(self) -> list[str]:
        check = [f"{self.bound} {self.limit:,}", "FAILED" if self.has_failed else "ok"] if self.bound else ["", ""]
        return [self.what, f"{'over ' if self.is_unfinished else ''}{self.measured:,.{self.decimals}f}", *check]
