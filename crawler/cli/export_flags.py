"""Reads the flags of `sitewalk export`, and refuses what cannot work before anything is written."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec

from crawler.errors import BadUsage, CommandError
from crawler.export import fields
from crawler.export.compression import Compression
from crawler.export.formats import ALIASES, FORMATS, NOT_WRITTEN, Format
from crawler.export.output import Output
from crawler.settings import values
from storage.errors import missing_extra

_CONFLICTS = {
    ("--changes", "--since"): "The cursor of --changes already says since when; leave out --since.",
    ("--changes", "--dedupe"): "--dedupe compares all pages, and --changes reads only some; use --unique with it.",
    ("--changes", "--links"): "--links cannot tell of a deletion; with --changes, take the links from --text.",
    ("--links", "--text"): "--links writes links in place of pages; leave out --text, or --links.",
}
_file_size = values.size("1000TB", least=1000)


def compression_of(destination: Output) -> Compression:
    """By the name that was given or, where that promises nothing, by the one that it links to."""
    compression = Compression(destination.name or "")
    if destination.is_file and not compression.is_compressed:
        linked = Compression(str(destination.target))
        return linked if linked.is_compressed or not compression.format_name else compression
    return compression


def format_of(kind: str | None, compression: Compression) -> Format:
    named = ALIASES.get(compression.format_name, compression.format_name)
    if kind is None and named in NOT_WRITTEN:
        raise BadUsage(f"export writes no .{named} file; end the name in one of .{', .'.join(FORMATS)}.")
    chosen = FORMATS[kind or (named if named in FORMATS else "jsonl")]
    if chosen.is_compressed and compression.is_compressed:
        raise BadUsage(f"This format is compressed by itself; end the name in .{kind or named}.")
    if chosen.needs and not find_spec(chosen.needs[0]):
        raise CommandError(missing_extra("This format", *chosen.needs))
    return chosen


def check_together(file_format: Format, flags: Mapping[str, object]) -> None:
    """A flag is given if its value is true."""
    refusals = {(flag,): sentence for flag, sentence in file_format.refuses.items()}
    for together, sentence in [*refusals.items(), *_CONFLICTS.items()]:
        if all(map(flags.get, together)):
            raise BadUsage(sentence)


def field_names(lists: tuple[str, ...], as_text: bool, only_links: bool, only_changes: bool) -> tuple[str, ...]:
    known = fields.LINK if only_links else fields.ANY + (fields.CHANGE if only_changes else ())
    names = list(dict.fromkeys(word.lower().replace("-", "_") for word in _words("--fields", lists, "url,text")))
    for name in names:
        if name not in known:
            raise BadUsage(f"--fields cannot hold {name[:80]!r}; {_hint(name[:80], known)}")
    names = names or list(fields.LINK if only_links else fields.WITH_TEXT if as_text else fields.WITH_BODY)
    if only_changes:  # without these, a deletion could not be applied
        names = [it for it in ("change", "url") if it not in names] + names + ["reason"] * ("reason" not in names)
    return tuple(names)


def language_codes(lists: tuple[str, ...]) -> tuple[str, ...]:
    codes = set()
    for word in _words("--language", lists, "de,fr"):
        from crawler.extract.language import language_code  # which is slow to import

        if not (code := language_code(word)):
            raise BadUsage(f"--language cannot hold {word[:80]!r}, which is never detected; give codes such as de,fr.")
        codes.add(code)
    return tuple(sorted(codes))


def file_size(text: str | None, destination: Output) -> int | None:
    if text is None:
        return None
    if not destination.is_file:
        raise BadUsage("--shard-size writes numbered files; name them with -o, such as -o corpus.jsonl.gz.")
    try:
        return _file_size(text.strip())
    except ValueError:
        raise BadUsage(f"--shard-size cannot be {text[:80]!r}; give a size of 1kB or more, such as 500MB.") from None


def _hint(name: str, known: tuple[str, ...]) -> str:
    if known == fields.LINK:
        return f"with --links, choose from {', '.join(known)}."
    if name in fields.LINK + fields.CHANGE:
        return f"only the records of {'--links' if name in fields.LINK else '--changes'} have it."
    likely = get_close_matches(name, known, 1)
    return f"did you mean {likely[0]}?" if likely else f"choose from {', '.join(known)}."


def _words(flag: str, lists: tuple[str, ...], example: str) -> list[str]:
    words = re.findall(r"[^\s,;]+", ",".join(lists))
    if lists and not words:
        raise BadUsage(f"{flag} was given an empty list; give one such as {example}.")
    return words
