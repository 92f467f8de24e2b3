"""Reads pages' trees in a process of its own, which the kernel kills if a page takes too much.

Nesting, attributes, options and reopened formatting tags each make a tree builder quadratic, and it cannot be
interrupted. A bound on time and memory covers these, and the ways that nobody has found yet.
"""

import resource
import signal
import subprocess
import sys
from contextlib import suppress

import orjson

from crawler.web.main_text import Contents, from_tree

BASE_CPU_SECONDS = 1
CHARS_PER_CPU_SECOND = 1_000_000
MAX_MEMORY_BYTES = 2**30
_READY = b"ready\n"


class TreeProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, text: str, charset: str, url: str) -> Contents | None:
        """None if the page was too much for it. Raises ChildProcessError."""
        process = self._process or self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError, orjson.JSONDecodeError):
            process.stdin.write(orjson.dumps([text, charset, url], option=orjson.OPT_APPEND_NEWLINE))
            process.stdin.flush()
            contents: Contents = orjson.loads(process.stdout.readline())
            return contents
        self.close()
        return None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps a `crawler` folder in the working directory from being imported in our place.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is for the export, which would otherwise blame the page
        )
        if not (process.stdout and process.stdout.readline() == _READY):
            raise ChildProcessError(f"{sys.executable} -m {__name__}")
        return process


def _serve() -> None:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    if not 0 <= allowed < MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which kills
    answers = sys.stdout.buffer
    answers.write(_READY)
    answers.flush()
    for line in sys.stdin.buffer:
        text, charset, url = orjson.loads(line)
        signal.setitimer(signal.ITIMER_PROF, BASE_CPU_SECONDS + len(text) / CHARS_PER_CPU_SECOND)
        contents = from_tree(text, charset, url)
        signal.setitimer(signal.ITIMER_PROF, 0)
        answers.write(orjson.dumps(contents, option=orjson.OPT_APPEND_NEWLINE))
        answers.flush()


if __name__ == "__main__":
    _serve()
