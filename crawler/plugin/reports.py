"""What the user is told of a plug-in's faults."""

import traceback
from types import FrameType

from crawler.plugin.messages import Function
from crawler.visit.events import Tell

_MAX_CHARS = 500
_DEFAULTS = {"score": "Such a link gets the score 0", "keep": "Such a page is kept"}


def report(function: Function, what: str, url: str, place: str = "", *, detail: str = "") -> Tell:
    """Faults that differ only in the URL or the detail are told once."""
    where = f" in {place}" if place else ""
    fault = f"The plug-in's {function}() {what}{where}, for {url[:_MAX_CHARS]}{detail and ': '}{detail.rstrip('.')}"
    text = f"{fault}. {_DEFAULTS[function]}; `sitewalk status` counts them from now on."
    return Tell(text, subject=f"plug-in {function} {what}{where}")


def suspension(function: Function) -> Tell:
    default = {"score": "links get the score 0", "keep": "pages are kept"}[function]
    return Tell(f"The plug-in's {function}() keeps hanging, so it is only tried now and then; meanwhile {default}.")


def words_of(error: BaseException) -> str:
    return str(traceback.TracebackException.from_exception(error, limit=0))[:_MAX_CHARS]  # which never raises


def place_of(error: BaseException, path: str) -> str:
    """The innermost line of the plug-in's own file, if the error has passed any."""
    if isinstance(error, SyntaxError) and error.filename == path and error.lineno:
        return f"{path}, line {error.lineno}"
    return _innermost(list(traceback.walk_tb(error.__traceback__))[::-1], path)


def place_in(frame: FrameType | None, path: str) -> str:
    return _innermost(list(traceback.walk_stack(frame)), path)


def _innermost(frames: list[tuple[FrameType, int]], path: str) -> str:
    return next((f"{path}, line {line}" for frame, line in frames if frame.f_code.co_filename == path), path)
