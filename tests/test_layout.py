"""Imports run one way, and decisions touch no socket, clock or LMDB."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A part imports only from the lines above its own.
LAYERS = """
    storage dnscache crawler.text crawler.errors crawler.version crawler.json_lines
    crawler.web crawler.process crawler.terminal crawler.disk_space
    crawler.extract
    crawler.settings crawler.export crawler.status
    crawler.page crawler.api crawler.backup
    crawler.rules
    crawler.visit
    crawler.plugin
    crawler.worker crawler.explain
    crawler.supervisor
    crawler.cluster
    crawler.cli crawler.__init__
"""
LAYER_OF = {part: height for height, line in enumerate(LAYERS.splitlines()) for part in line.split()}
PURE = ("crawler.web", "crawler.extract", "crawler.page", "crawler.rules", "crawler.visit")
IMPURE = {"os", "socket", "select", "signal", "time", "subprocess", "threading", "asyncio", "pycurl", "psutil", "lmdb"}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): file
    for package in ("crawler", "storage", "dnscache")
    for file in (ROOT / package).rglob("*.py")
}


def imports_of(module):
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (it if (it := f"{node.module}.{alias.name}") in FILES else node.module for alias in node.names)


IMPORTS = {module: set(imports_of(module)) for module in FILES}


def part_of(module):
    return ".".join(module.split(".")[: 2 if module.startswith("crawler.") else 1])


def test_each_part_imports_only_from_the_layers_below_it():
    pairs = {(part_of(module), part_of(other)) for module in FILES for other in IMPORTS[module] & FILES.keys()}
    assert {part_of(module) for module in FILES} == LAYER_OF.keys()
    assert [(part, other) for part, other in pairs if part != other and LAYER_OF[other] >= LAYER_OF[part]] == []
    assert [module for module in FILES if {"bench", "tests"} & set(map(part_of, IMPORTS[module]))] == []


def test_no_modules_import_each_other():
    assert set(TopologicalSorter(IMPORTS).static_order()) > FILES.keys()  # a cycle raises


@pytest.mark.parametrize("part", PURE)
def test_decisions_import_no_socket_clock_or_store(part):
    imported = {part_of(other) for module in FILES if part_of(module) == part for other in IMPORTS[module]}
    assert imported and not imported & {*IMPURE, "crawler.process"}


def test_decisions_reach_neither_lmdb_nor_curl_through_another_module():
    modules = [module.removesuffix(".__init__") for module in FILES if part_of(module) in PURE]
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split())
    assert "storage.frontier.session" in loaded and not loaded & {"lmdb", "pycurl", "psutil", "psycopg"}
