"""What an export tells the user when it is done."""

from collections.abc import Iterator

from crawler.export.contents import COSTLY_HTML, COSTLY_PDF, NO_PDF_READER
from crawler.export.request import Export, Tally
from crawler.export.shard_export import OTHER_LANGUAGE
from crawler.text import counted
from storage.errors import missing_extra


def summary(export: Export, tally: Tally, files: list[str]) -> Iterator[str]:
    counts, selection = tally.counts, export.selection
    if counts[COSTLY_HTML]:
        pages, example = counted(counts[COSTLY_HTML], "page"), tally.examples[COSTLY_HTML][:200]
        yield f"Took all the text, not just the main part, of {pages} too costly or odd to parse, such as {example}"
    if counts[COSTLY_PDF]:
        pdfs, example = counted(counts[COSTLY_PDF], "PDF"), tally.examples[COSTLY_PDF][:200]
        yield f"Took no text from {pdfs} too costly or odd to read, such as {example}"
    if counts[NO_PDF_READER]:
        pdfs = counted(counts[NO_PDF_READER], "PDF")
        yield missing_extra(f"Warning: took no text from {pdfs}, as that", "pypdfium2", "pdf")
    if selection.purpose and not export.only_changes:
        yield f"Left out {counted(counts['refused'], 'page')} whose owners refuse use for {selection.purpose}."
    if selection.language and not export.only_changes:
        yield f"Left out {counted(counts[OTHER_LANGUAGE], 'page')} not detected as {' or '.join(selection.language)}."
    if selection.dedupe:
        yield f"Left out {counted(counts['duplicates'], 'duplicate')}."
    if files:
        where = files[0] if len(files) == 1 else f"{len(files):,} files, {files[0]} to {files[-1]}"
        yield f"Wrote {_records(export, tally)} to {where}."


def _records(export: Export, tally: Tally) -> str:
    counts = tally.counts
    if export.only_changes:
        return f"{counts['new']:,} new, {counts['changed']:,} changed and {counts['deleted']:,} deleted"
    return counted(counts["links"], "link") if export.only_links else counted(counts["pages"], "page")
