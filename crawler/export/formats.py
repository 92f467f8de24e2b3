"""The formats of `export`. The module of each is imported only when it is chosen."""

from msgspec import Struct


class Format(Struct):
    encoder: str  # "module:class" in this folder; see encoder.py
    is_binary: bool = False
    is_compressed: bool = False  # by itself
    fields: tuple[str, ...] = ()  # of `ShardExport.records`, if the user has no choice
    needs: tuple[str, str] | None = None  # a library, and the extra that has it
    refuses: dict[str, str] = {}  # flags that it cannot serve, each with a sentence that says so


def _refused_by_warc(name: str) -> dict[str, str]:
    return {
        "--changes": f"{name} cannot tell of a deletion; use --since for --changes, or write JSON Lines.",
        "--fields": f"{name} has no fields to choose from; leave out --fields, or write JSON Lines or Parquet.",
        "--links": f"{name} cannot hold a link graph; write --links as JSON Lines or Parquet.",
    }


_NO_TEXT = "WARC holds whole responses, not their text; leave out --text, or write WET or JSON Lines."

# By name, which is also the extension that chooses it.
FORMATS = {
    "jsonl": Format("jsonl:JsonLines"),
    "parquet": Format("parquet:Parquet", is_binary=True, is_compressed=True, needs=("pyarrow", "parquet")),
    "warc": Format("warc:Warc", is_binary=True, refuses=_refused_by_warc("WARC") | {"--text": _NO_TEXT}),
    "wet": Format(
        "wet:Wet", is_binary=True, fields=("url", "fetched_at", "truncated", "text"), refuses=_refused_by_warc("WET")
    ),
}
# Other extensions that choose a format.
ALIASES = {"parq": "parquet", "pq": "parquet"}
# These promise a format that export does not write. Any other name gets JSON Lines, and so does .json, as in corpora.
NOT_WRITTEN = {
    *("csv", "tsv", "psv", "tab", "xls", "xlsx", "ods", "arrow", "arrows", "feather", "ipc", "avro", "orc", "lance"),
    *("db", "sqlite", "sqlite3", "duckdb", "sql", "lmdb", "h5", "hdf5", "npy", "npz", "pkl", "pickle"),
    *("tfrecord", "tfrecords", "msgpack", "cbor", "bson", "xml", "yaml", "yml", "rss", "atom"),
    *("html", "htm", "mhtml", "md", "pdf", "doc", "docx", "odt", "rtf", "epub"),
    *("arc", "wat", "cdx", "cdxj", "har", "zim", "graphml", "gexf", "gml", "dot"),
}
