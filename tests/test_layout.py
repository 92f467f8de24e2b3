"""Imports run one way, and decisions touch no socket or clock."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
IMPURE = ["socket", "select", "signal", "time", "subprocess", "pycurl", "psutil"]
FORBIDDEN = {
    "dnscache": ["crawler", "storage", "bench"],
    "storage": ["crawler", "dnscache", "bench"],
    "crawler/web": ["crawler.settings", "storage", "dnscache", "bench", *IMPURE],
    **{f"crawler/{name}": ["crawler.worker", "crawler.supervisor", *IMPURE] for name in ("page", "rules", "visit")},
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}." for alias in node.names)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports(package):
    imports = [(file.name, name) for file in (ROOT / package).rglob("*.py") for name in imports_of(file)]
    forbidden = tuple(f"{name}." for name in FORBIDDEN[package])
    assert imports and [pair for pair in imports if pair[1].startswith(forbidden)] == []
