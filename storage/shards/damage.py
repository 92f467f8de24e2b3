"""Lets a reader of many pages go on past damaged pages and files, and fail for them at the end."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from storage.db.data_file import DataFile
from storage.db.environment import Environment
from storage.errors import DamagedBody, DamagedFile
from storage.files import DATA_FILE


class Damage(Struct):
    """A context for reading one page, or one shard."""

    count: int = 0  # of pages
    files: dict[Path, str] = {}  # each with its first sign of damage
    next_key: bytes = b""  # how far the reader has come in its shard, in case LMDB crashes
    resumes_at: bytes | None = None  # that key, for the reader who follows

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> bool:
        if isinstance(error, DamagedFile):
            self.note(error)
        elif isinstance(error, DamagedBody):
            self.count += 1
            self.files.setdefault(error.file, "")
        return isinstance(error, DamagedFile | DamagedBody)

    def scan(
        self, environment: Environment, table: str, prefix: bytes = b"", start: bytes = b""
    ) -> Iterator[tuple[bytes, bytes]]:
        """As `Environment.scan`. Past damage it reads without a transaction, so a row may then be out of date."""
        if self.resumes_at is None:
            with self:
                for key, value in environment.scan(environment.tables[table], prefix, start):
                    self.next_key = start = key + b"\0"
                    yield key, value
                return
        least = max(start, self.resumes_at or b"")
        with closing(DataFile(environment.path / DATA_FILE)) as file:
            tree = file.table(table)
            for key, value in file.rows(tree, lambda it: it >= least and it.startswith(prefix)) if tree else ():
                self.next_key = key + b"\0"
                yield key, value

    def note(self, error: DamagedFile) -> None:
        self.add(Damage(0, error.causes))

    def add(self, other: "Damage") -> None:
        self.count += other.count
        self.files |= {file: self.files.get(file) or cause for file, cause in other.files.items()}

    def report(self, outcome: str = "Left out what cannot be read") -> None:
        if not self.files:
            return
        files = sorted(self.files)
        if not any(self.files.values()):
            raise DamagedBody(
                files[0],
                f"Left out {self.count:,} damaged page{'s' * (self.count > 1)} of {', '.join(map(str, files))}, "
                "which `sitewalk check` names; fetch the pages again with `sitewalk crawl --recrawl`.",
            )
        raise DamagedFile({file: self.files[file] or "in a stored body" for file in files}, outcome)
