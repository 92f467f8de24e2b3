"""Fuzzes the parsers with atheris, outside CI: `python -m tests.parsers.fuzz FOLDER [libFuzzer's flags]`.

The folder keeps the corpus, and any input that raised or took too long. Its first byte chooses the parser.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crawler", "dnscache", "storage", "dnslib", "email"]):
    from tests.parsers.targets import TARGETS

CHECKS = [target.check for target in TARGETS.values()]


def check(content):
    if content:
        CHECKS[content[0] % len(CHECKS)](content[1:])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for index, (name, target) in enumerate(TARGETS.items()):
        for number, sample in enumerate(target.samples):
            (folder / f"{name}-{number}").write_bytes(bytes([index]) + sample)
    flags = ["-max_total_time=600", "-timeout=2", f"-artifact_prefix={folder}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], str(folder), *flags], check)
    atheris.Fuzz()
