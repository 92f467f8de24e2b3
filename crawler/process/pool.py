"""Spreads jobs over the cores, each in a forked process. The caller may have no store open."""

import fcntl
import gc
import os
import pickle
import signal
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import IO, Generic, NamedTuple, NoReturn, TypeVar

Job = TypeVar("Job")
Word = TypeVar("Word")
Work = Callable[[Job, Callable[[Word], None]], None]  # is handed a job, and a function to send its words with
_PIPE_BYTES = 2**20  # so that a child can work on until its turn comes


class _Child(NamedTuple, Generic[Job]):
    job: Job
    pid: int
    pipe: IO[bytes]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def run_in_pool(work: Work[Job, Word], jobs: Iterable[Job]) -> Generator[tuple[Job, Word | None], None, None]:
    """Each word with its job, and None for a job whose process died. What `work` raises is raised here.

    The children are heard in turn, so the same jobs give the same order. Closing the generator kills them.
    """
    waiting, running = deque(jobs), deque[_Child[Job]]()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # were it ignored, nobody could tell how a child ended
    try:
        while waiting or running:
            while waiting and len(running) < cores():
                running.append(_fork(work, waiting.popleft()))
            child = running[0]
            try:
                word = pickle.load(child.pipe)
            except (EOFError, pickle.UnpicklingError):
                if _reap(running.popleft()):
                    yield child.job, None
                continue
            if isinstance(word, Exception):
                raise word
            running.rotate(-1)
            yield child.job, word
    finally:
        for child in running:
            os.kill(child.pid, signal.SIGKILL)
            _reap(child)


def _fork(work: Work[Job, Word], job: Job) -> _Child[Job]:
    ours, theirs = os.pipe()
    with suppress(PermissionError):  # the user has used up the room for pipes
        fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if not (pid := os.fork()):
        _become_child(work, job, theirs)
    os.close(theirs)
    return _Child(job, pid, open(ours, "rb"))


def _reap(child: _Child[Job]) -> int:
    child.pipe.close()
    return os.waitpid(child.pid, 0)[1]


def _become_child(work: Work[Job, Word], job: Job, descriptor: int) -> NoReturn:
    def send(word: object) -> None:
        pickle.dump(word, pipe)
        pipe.flush()

    try:
        gc.freeze()  # a collection would write to every shared page
        # An orphan ends at its next word. Until then it must hold none of its parent's locks or pipes.
        os.dup2(descriptor, 3)
        for standard in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), standard)
        os.closerange(4, os.sysconf("SC_OPEN_MAX"))
        with open(3, "wb") as pipe:
            try:
                work(job, send)
            except Exception as error:
                error.add_note(traceback.format_exc())  # pickle keeps no traceback
                send(error)
        os._exit(0)
    finally:
        os._exit(1)
