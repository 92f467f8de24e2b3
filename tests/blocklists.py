"""Blocklists without their files."""

from pathlib import Path
from tempfile import TemporaryDirectory

from storage.blocklists import Blocklists, Index, Summary, write_index


def blocklists_of(*domains):
    with TemporaryDirectory() as folder:
        write_index(path := Path(folder, "index"), domains, Summary("/list.txt", "", 0))
        return Blocklists([Index(path)])
