"""Messages as msgpack frames on a socket pair. Neither end ever blocks on the other."""

import select
import socket
from typing import get_args

import msgpack

from crawler.worker.messages import Message
from storage.db.encoding import build, pack

_KINDS: tuple[type[Message], ...] = get_args(Message)
_READ_BYTES = 2**16


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.is_open = True
        self._socket = connection
        self._incoming = msgpack.Unpacker(read_size=_READ_BYTES, max_buffer_size=0)
        self._unsent = bytearray()

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self.is_open = False
        self._socket.close()

    def send(self, message: Message) -> None:
        self._unsent += pack((_KINDS.index(type(message)), message))
        self.flush()

    def flush(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the other end is gone, as `receive` will find
            self._unsent.clear()

    def flush_before_exit(self, seconds: float) -> None:
        writable = select.poll()
        writable.register(self._socket, select.POLLOUT)
        while self._unsent and writable.poll(seconds * 1000):
            self.flush()

    def receive(self) -> list[Message]:
        try:
            while data := self._socket.recv(_READ_BYTES):
                self._incoming.feed(data)
            self.is_open = False
        except BlockingIOError:
            pass
        except OSError:
            self.is_open = False
        return [build(_KINDS[kind], values) for kind, values in self._incoming]
