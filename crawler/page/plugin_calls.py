"""What a plug-in is asked about one answer, and what it returns. `crawler/plugin/` makes the calls."""

from typing import Literal

from msgspec import Struct

from storage.pages.records import Page

DEFAULT_SCORE = 0.0
RAISED, NO_ANSWER = "plug-in error", "plug-in gave no answer"  # the reasons under which `status` counts errors


class Plugin(Struct, frozen=True):
    """The file as it was at the start, so that an edit reaches no worker before the next."""

    path: str
    source: bytes
    has_score: bool = False
    has_keep: bool = False


class PluginInput(Struct):
    page: Page
    content: bytes
    asks_keep: bool
    urls: list[str]  # to score
    depth: int  # of those
    listed_in: Literal["sitemap", "feed"] | None = None  # if the page is one


class PluginOutput(Struct):
    keeps: bool = True
    scores: dict[str, float | None] = {}  # for each URL that was asked about
    errors: dict[str, int] = {}  # links and pages that got the default, by reason
