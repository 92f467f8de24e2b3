"""Loads a plug-in once, in a child process, before a crawl changes anything."""

import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from crawler.errors import BadUsage
from crawler.page.plugin_calls import Plugin
from crawler.plugin.messages import Loaded, NotLoaded
from crawler.plugin.process import EXIT_SECONDS, PluginProcess

LOAD_SECONDS = 60
MAX_SOURCE_BYTES = 2**24
_QUIET_SECONDS = 5
_POLL_SECONDS = 0.1


def try_plugin(path: str, say: Callable[[str], None]) -> Plugin:
    """Raises BadUsage if it cannot be loaded."""
    try:
        with Path(path).open("rb") as file:
            source = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise _refusal(f"{path}: {error.strerror}") from None
    if len(source) > MAX_SOURCE_BYTES:
        raise _refusal(f"{path} is larger than {MAX_SOURCE_BYTES // 2**20} MiB")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # were it ignored, nobody could tell how the child ended
    process = PluginProcess(Plugin(path, source), output=subprocess.DEVNULL)
    try:
        reply = _reply_of(process, min(_QUIET_SECONDS, LOAD_SECONDS))
        if not (reply or process.has_exited):
            say(f"Waiting for the plug-in to load, for up to {LOAD_SECONDS} s.")
            reply = _reply_of(process, LOAD_SECONDS - _QUIET_SECONDS)
        if not (reply or process.has_exited):
            process.ask_where()
            place = it.cause if isinstance(it := _reply_of(process, EXIT_SECONDS), NotLoaded) else path
            reply = NotLoaded(f"{place}: it is still loading after {LOAD_SECONDS} s")
    finally:
        ending = process.end(EXIT_SECONDS)
    if not isinstance(reply, Loaded):
        raise _refusal(reply.cause if reply else f"{path} ends its process ({ending})")
    return Plugin(path, source, reply.has_score, reply.has_keep)


def _reply_of(process: PluginProcess, seconds: float) -> Loaded | NotLoaded | None:
    deadline, has_exited = time.monotonic() + seconds, False
    while not has_exited and time.monotonic() < deadline:
        process.wait(_POLL_SECONDS)
        process.channel.flush()
        has_exited = process.has_exited
        replies: list[Loaded | NotLoaded] = process.channel.receive()
        if replies:
            return replies[0]
    return None


def _refusal(cause: str) -> BadUsage:
    return BadUsage(f"The plug-in cannot be loaded: {cause.rstrip('.')}; mend it, or give --plugin none.")
