"""Makes the archive of a crawl directory that a release wrote, together with that release's answers about it.

python -m tests.released.archive PATH/TO/THE/RELEASE/bin/sitewalk tests/released/NAME.tar.xz
"""

import json
import random
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from bench.web.hosting import Web
from bench.web.http import Reply
from tests.answers import page, plain, redirect, routes, sitemap, tree

PORT = 28_631  # It is part of the sites' names, and lies below the ports that the kernel hands out.
ROOT = f"http://a.example:{PORT}/"
LARGE_PAGES = 30
QUESTIONS = [
    "export --all",
    "sites --json",
    "block --list --json",
    "log a.example --json",
    *(f"why {ROOT}{path} --json" for path in ("", "closed", "paper", "missing", "deleted", "login", "broken")),
]


def serve(web):
    """Returns the pages of the first site, which may be changed."""
    links = "/twin1 /twin2 /moved /missing /hidden /closed /edited /paper /deleted /login /broken /p?utm_source=x"
    pages = {
        "/robots.txt": plain(f"User-agent: *\nDisallow: /closed\nContent-Signal: ai-train=no\nSitemap: {ROOT}map"),
        "/map": sitemap(ROOT + "listed"),
        "/": page(*links.split(), web.url_of("found.example")),
        "/twin1": page(text="twin"),
        "/twin2": page(text="twin"),
        "/moved": redirect("/twin1"),
        "/missing": None,
        "/hidden": Reply(b'<meta name="robots" content="noindex">'),
        "/paper": Reply(b"%PDF-", headers={"Content-Type": "application/pdf"}),
        "/broken": b"no HTTP\r\n\r\n",
    }
    web.add("a.example", routes(pages))
    start = {"/start": Reply(b"", 302, {"Location": "/", "Set-Cookie": "a=b"})}
    web.add("large.example", lambda hit: start.get(hit.target) or tree(LARGE_PAGES)(hit))
    web.add("blocked.example", tree(1))
    web.add("packed.example", templated)
    return pages


def templated(hit):
    """Its bodies share a dictionary, and the last is long enough for a second row."""
    own = random.Random(hit.target).randbytes(4500 if hit.target == "/9" else 100).hex()
    text = f"{random.Random(0).randbytes(1000).hex()} {own}"
    return None if hit.target == "/robots.txt" else page(*(f"/{number}" for number in range(1, 10)), text=text)


def write_crawl(sitewalk, folder):
    def run(*words):
        return subprocess.run([sitewalk, *words], cwd=folder, stdout=subprocess.PIPE, check=True, text=True).stdout

    with Web(port=PORT) as web:
        pages = serve(web)
        seeds = [web.url_of(f"{name}.example") for name in ("a", "blocked", "dead", "packed")]
        run("block", "blocked.example", "--note", "asked")
        run("crawl", *seeds, *web.crawl_flags, "--scope", "site", "--delay", "0", "--exclude", "login")
        pages["/deleted"] = Reply(b"%PDF-", headers={"Content-Type": "application/pdf"})
        run("crawl", "--recrawl")
        web.sites["large.example"].latency = 0.2  # so that the run ends in the middle of its visit
        run("crawl", web.url_of("large.example") + "start", "--max-pages", "5")
    run("compact")
    run("export", "--changes", "cursor")
    answers = {question: list(map(json.loads, run(*question.split()).splitlines())) for question in QUESTIONS}
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[2], "w:xz") as archive:
        write_crawl(Path(sys.argv[1]).absolute(), Path(scratch))
        for name in "crawl-data", "cursor", "answers.json":
            archive.add(Path(scratch, name), name)
