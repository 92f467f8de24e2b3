import gc
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import click
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from bench.extractors import articles, manuals, snippets, wcxb
from bench.extractors.extractor import Extractors
from crawler.extract.main_text import main_text

_CHECKOUT = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--wcxb", "wcxb_path", type=_CHECKOUT, help="A clone of Murrough-Foley/web-content-extraction-benchmark.")
@click.option("--split", default="dev", type=click.Choice(["dev", "test"]), help="Of WCXB. Tune on dev only.")
@click.option("--trafilatura", "trafilatura_path", type=_CHECKOUT, help="A clone of adbar/trafilatura.")
@click.option("--articles", "articles_path", type=_CHECKOUT, help="A clone of Zyte's article-extraction-benchmark.")
@click.option("--manuals", "with_manuals", is_flag=True, help="Debian's manuals. The default, without another set.")
@click.option("--every", default=1, type=click.IntRange(1), help="Take only each nth page.")
def main(
    wcxb_path: Path | None,
    split: str,
    trafilatura_path: Path | None,
    articles_path: Path | None,
    with_manuals: bool,
    every: int,
) -> None:
    """Compares the main text that sitewalk finds in a page with trafilatura's."""
    with_manuals = with_manuals or not (wcxb_path or trafilatura_path or articles_path)
    if not find_spec("trafilatura"):
        raise click.ClickException("This needs `pip install trafilatura`.")
    if with_manuals and not all(manual.root.is_dir() for manual in manuals.MANUALS.values()):
        raise click.ClickException("The manuals are Debian's postgresql-doc-15 python3.11-doc debian-handbook.")
    if wcxb_path and not (wcxb_path / split / "ground-truth").is_dir():
        raise click.ClickException(f"{wcxb_path} has no {split}/ground-truth.")
    if trafilatura_path and not (trafilatura_path / "tests" / "evaldata.json").is_file():
        raise click.ClickException(f"{trafilatura_path} has no tests/evaldata.json.")
    if articles_path and not (articles_path / "ground-truth.json").is_file():
        raise click.ClickException(f"{articles_path} has no ground-truth.json.")
    import trafilatura

    gc.freeze()  # or a full collection would charge an extractor for walking the other's modules
    both: Extractors = {"sitewalk": lambda html: main_text(HTMLTree.parse(html)), "trafilatura": trafilatura.extract}
    print(f"trafilatura {version('trafilatura')}, resiliparse {version('resiliparse')}\n")
    if wcxb_path:
        wcxb.compare(both, wcxb_path, split, every)
        print()
    as_their_scripts = {"trafilatura, no comments": partial(trafilatura.extract, include_comments=False)}
    if trafilatura_path:
        snippets.compare(both | as_their_scripts, trafilatura_path, every)
        print()
    if articles_path:
        articles.compare(both | as_their_scripts, articles_path, every)
        print()
    if with_manuals:
        others: Extractors = {
            "trafilatura, favor_recall": partial(trafilatura.extract, favor_recall=True),
            "resiliparse, main_content": partial(extract_plain_text, main_content=True, list_bullets=False),
        }
        manuals.compare(both | others, every)


if __name__ == "__main__":
    main()
