"""An extractor of main text, and the CPU time that it takes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

Extract = Callable[[str], str | None]  # from a page's HTML, so parsing is timed too
Extractors = dict[str, Extract]  # by name


@dataclass(slots=True)
class Timed:
    extract: Extract
    cpu_seconds: list[float] = field(default_factory=list)

    def __call__(self, html: str) -> str:
        began = time.process_time()
        text = self.extract(html) or ""
        self.cpu_seconds.append(time.process_time() - began)
        return text

    def ms_a_page(self) -> str:
        return f"{sum(self.cpu_seconds) / len(self.cpu_seconds) * 1e3:.2f}"
