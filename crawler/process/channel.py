"""Messages between a process and its child, as pickles on a socket pair that no other program can reach."""

import pickle
import select
import socket
from collections import deque
from typing import Any

_READ_BYTES = 2**16
_LENGTH_BYTES = 8


class Channel:
    """Only `drain` and `wait` block."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket, self.is_open = connection, True
        self.unsent, self._unread = bytearray(), bytearray()
        self._messages: deque[Any] = deque()

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        self.is_open = False
        self.socket.close()

    def send(self, message: object) -> None:
        frame = pickle.dumps(message)
        self.unsent += len(frame).to_bytes(_LENGTH_BYTES)
        self.unsent += frame
        self.flush()

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self.socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the other end is gone, as `receive` will find
            self.unsent.clear()

    def drain(self) -> None:
        while self.unsent:
            self._wait_for(select.POLLOUT)
            self.flush()

    def receive(self) -> list[Any]:
        """The messages that have arrived."""
        self._read()
        return [self._messages.popleft() for _ in range(len(self._messages))]

    def wait(self) -> Any:
        """The next message, or None once the other end is gone."""
        while self.is_open and not self._messages:
            self._wait_for(select.POLLIN)
            self._read()
        return self._messages.popleft() if self._messages else None

    def _wait_for(self, event: int) -> None:
        (poll := select.poll()).register(self.socket, event)
        poll.poll()

    def _read(self) -> None:
        try:
            self._unread += (data := self.socket.recv(_READ_BYTES))
            self.is_open = bool(data)
        except OSError as error:
            self.is_open = isinstance(error, BlockingIOError)
        while len(self._unread) >= (end := _LENGTH_BYTES + int.from_bytes(self._unread[:_LENGTH_BYTES])):
            self._messages.append(pickle.loads(memoryview(self._unread)[_LENGTH_BYTES:end]))
            del self._unread[:end]
