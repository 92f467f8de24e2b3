"""Lets a reader of many pages go on past damaged pages and files, and fail for them at the end."""

from pathlib import Path

from msgspec import Struct

from storage.errors import DamagedBody, DamagedFile


class Damage(Struct):
    """A context for reading one page, or one shard."""

    count: int = 0  # of pages
    files: dict[Path, str] = {}  # each with its first sign of damage

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> bool:
        if isinstance(error, DamagedFile):
            self.note(error)
        elif isinstance(error, DamagedBody):
            self.count += 1
            self.files.setdefault(error.file, "")
        return isinstance(error, DamagedFile | DamagedBody)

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
