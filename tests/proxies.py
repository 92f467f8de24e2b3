"""Debian's tinyproxy and microsocks on loopback."""

import shutil
import socket
import subprocess

import pytest

from bench.measure import wait_for_port

USER, PASSWORD = "bot", "s3cret"


class Proxy:
    def __init__(self, scheme, folder, *rules):
        """The rules are lines for tinyproxy."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        lines = [f"Port {self.port}", "Listen 127.0.0.1", f"BasicAuth {USER} {PASSWORD}", *rules, ""]
        (configuration := folder / "tinyproxy.conf").write_text("\n".join(lines))
        self._line = {
            "http": ["tinyproxy", "-d", "-c", configuration],
            "socks5": ["microsocks", "-i", "127.0.0.1", "-p", str(self.port), "-u", USER, "-P", PASSWORD],
        }[scheme]
        if not shutil.which(self._line[0]):
            pytest.skip("it needs `apt-get install tinyproxy-bin microsocks`")

    def start(self):
        self.process = subprocess.Popen(self._line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for_port("127.0.0.1", self.port)
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill
