"""What a plug-in's process and its parent say to each other. The parent's first message is the `Plugin`."""

from typing import Literal

from msgspec import Struct

from crawler.page.plugin_calls import PluginInput, PluginOutput
from crawler.visit.events import Tell

Function = Literal["score", "keep"]
KEEP = -1  # in place of the index of a URL


class Loaded(Struct):
    has_score: bool
    has_keep: bool


class NotLoaded(Struct):
    cause: str


class Job(Struct):
    """It is answered with `Finished` or `Hung`."""

    input: PluginInput
    seconds: dict[Function, float]  # for one call


class Finished(Struct):
    output: PluginOutput
    slowest: dict[Function, float]  # of the calls that returned
    reports: list[Tell]


class Hung(Struct):
    call: int  # the index of a URL, or KEEP
    place: str  # a file and a line


def function_of(call: int) -> Function:
    return "keep" if call == KEEP else "score"
