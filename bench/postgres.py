"""A PostgreSQL server of our own, in a temporary folder and on loopback."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import psycopg
from psycopg.sql import SQL, Identifier

PACKAGES = "postgresql"
_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), key=lambda it: float(it.parts[-3]))
PG_CTL = str(_DEBIAN[-1]) if _DEBIAN else shutil.which("pg_ctl")


class Postgres:
    """`settings` are lines of postgresql.conf."""

    def __init__(self, *settings: str) -> None:
        self.password = secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="sitewalk-postgres-"))
        self._data, self._databases = self._folder / "data", 0
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(self.password)
        if self._user:
            os.chown(self._folder, self._user.pw_uid, self._user.pw_gid)
        self._run("initdb", "-U", "sitewalk", "--pwfile=password", "-A", "scram-sha-256", "--no-sync", "--no-locale")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        with (self._data / "postgresql.conf").open("a") as file:
            print("listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", *settings, sep="\n", file=file)
            print(f"port = {self.port}", file=file)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if (self._data / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    @property
    def pid(self) -> int:
        return int((self._data / "postmaster.pid").read_text().split()[0])

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log", "server.log")

    def crash(self) -> None:
        """It stops without a checkpoint, and must recover at its next start."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def url_of(self, database: str) -> str:
        return f"postgresql://sitewalk:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        """Its URL."""
        self._databases += 1
        with psycopg.connect(self.url_of("postgres"), autocommit=True) as connection:
            connection.execute(SQL("CREATE DATABASE {}").format(Identifier(name := f"crawl{self._databases}")))
        return self.url_of(name)

    def _run(self, program: str, *arguments: str) -> None:
        assert PG_CTL
        done = subprocess.run(
            [Path(PG_CTL).with_name(program), "--pgdata", self._data, *arguments],
            cwd=self._folder,
            user=self._user.pw_uid if self._user else None,
            group=self._user.pw_gid if self._user else None,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
