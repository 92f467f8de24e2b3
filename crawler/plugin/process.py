"""Starts and ends a plug-in's process."""

import mmap
import os
import select
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress

from crawler.page.plugin_calls import Plugin
from crawler.process.channel import Channel

EXIT_SECONDS = 1  # for what the plug-in does at exit
_CALL = struct.Struct("qd")


class CurrentCall:
    """The call under way and its deadline, in memory that the parent can read even if the process hangs or dies."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, _CALL.size)

    def set(self, call: int, deadline: float) -> None:
        """The deadline is by `time.monotonic`."""
        self._memory[:] = _CALL.pack(call, deadline)

    def clear(self) -> None:
        self.set(0, 0)

    def get(self) -> tuple[int, float] | None:
        call, deadline = _CALL.unpack(self._memory[:])
        return (call, deadline) if deadline else None


class PluginProcess:
    """A new interpreter, since a worker has stores open. It answers with `Loaded` or `NotLoaded`."""

    def __init__(self, plugin: Plugin, output: int | None = None) -> None:
        ours, theirs = socket.socketpair()
        with theirs, open(os.memfd_create("sitewalk-plugin"), "wb") as memory:
            memory.truncate(_CALL.size)
            self.current_call, self.channel = CurrentCall(memory.fileno()), Channel(ours)
            descriptors = theirs.fileno(), memory.fileno()
            # -P keeps the working directory off the path. In a group of its own, Ctrl-C and Ctrl-Z do not reach it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "crawler.plugin.host", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=descriptors,
                process_group=0,
            )
        self.pid = self._process.pid
        self.channel.send(plugin)

    @property
    def has_exited(self) -> bool:
        """A process that the plug-in has forked may keep the channel open."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def ask_where(self) -> None:
        os.kill(self.pid, signal.SIGUSR1)

    def wait(self, seconds: float) -> None:
        """For something to read, or for room to write what is unsent."""
        (poll := select.poll()).register(self.channel, select.POLLIN | select.POLLOUT * bool(self.channel.unsent))
        poll.poll(seconds * 1000)

    def end(self, patience: float = 0) -> str:
        """With all that it has started. Returns how it ended."""
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        status = self._process.wait()
        return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"
