"""Media types: what a response is, whether it is wanted, and what a URL's extension gives away."""

import re
from collections.abc import Collection
from functools import lru_cache

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
_OFFICE, _OPEN_DOCUMENT = "vnd.openxmlformats-officedocument", "vnd.oasis.opendocument"
# Only extensions that pages hardly ever have. Others, such as .js in /wiki/Node.js, are judged by the answer's headers.
_SUBTYPES = {
    "image": "avif bmp gif heic ico=icon jpeg jpg=jpeg png psd=vnd.adobe.photoshop svg=svg+xml tif=tiff tiff webp",
    "audio": "aac flac m4a=mp4 mp3=mpeg ogg wav wma=ms-wma",
    "video": "avi=msvideo flv m4v=mp4 mkv=matroska mov=quicktime mp4 mpeg mpg=mpeg ogv=ogg webm wmv=ms-wmv",
    "font": "otf ttf woff woff2",
    "text": "css",
    "application": (
        "7z=7z-compressed apk=vnd.android.package-archive bz2=bzip2 deb=vnd.debian.binary-package dmg=apple-diskimage "
        "eot=vnd.ms-fontobject epub=epub+zip exe=msdownload gz=gzip iso=iso9660-image jar=java-archive msi pdf "
        "rar=vnd.rar rpm swf=shockwave-flash tar tgz=gzip wasm whl=zip xz zip zst=zstd "
        f"doc=msword docx={_OFFICE}.wordprocessingml.document odt={_OPEN_DOCUMENT}.text "
        f"ppt=vnd.ms-powerpoint pptx={_OFFICE}.presentationml.presentation odp={_OPEN_DOCUMENT}.presentation "
        f"xls=vnd.ms-excel xlsx={_OFFICE}.spreadsheetml.sheet ods={_OPEN_DOCUMENT}.spreadsheet"
    ),
}
_BY_EXTENSION = {
    "." + pair.partition("=")[0]: f"{family}/{pair.rpartition('=')[2]}"
    for family, pairs in _SUBTYPES.items()
    for pair in pairs.split()
}
_TYPE = re.compile(r"""[\s,"']*+(?:content-type:\s*+)?([a-z]++)\s*+/\s*+([a-z0-9][a-z0-9!#$&^_.+-]*+)""")
_UNKNOWN = ("unknown/unknown", "application/unknown")
_SNIFFED_BYTES = 512
_MAX_TYPE_CHARS = 512  # RFC 6838 section 4.2 allows 255
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # the MIME Sniffing standard's binary data bytes
_TEXT_STARTS = (b"<", b"\xfe\xff", b"\xff\xfe", b"\xef\xbb\xbf")
_CHARSET = re.compile(r"""charset\s*+=\s*+["']?([\w.:-]+)""", re.ASCII | re.IGNORECASE)


def media_type(content_type: str | None, content: bytes = b"") -> str:
    """Where the header names none, a body that is not plainly something else is taken for HTML."""
    if essence := _essence((content_type or "")[:_MAX_TYPE_CHARS]):
        return essence
    head = content[:_SNIFFED_BYTES].lstrip()
    if head.startswith(b"%PDF-"):
        return "application/pdf"
    return "application/octet-stream" if not head.startswith(_TEXT_STARTS) and _BINARY.search(head) else "text/html"


@lru_cache(maxsize=256)
def _essence(content_type: str) -> str | None:
    named = _TYPE.match(content_type.lower())
    return essence if named and (essence := f"{named[1]}/{named[2]}") not in _UNKNOWN else None


def is_text(kind: str) -> bool:
    return kind in HTML_TYPES or kind.startswith("text/")


def plainly(kind: str) -> str:
    """Servers spell many types both with and without "x-"."""
    return kind.replace("/x-", "/")


def is_kept(kind: str, types: Collection[str]) -> bool:
    return plainly(kind) in types or kind.partition("/")[0] + "/*" in types or "*/*" in types


def is_wanted(kind: str, types: Collection[str]) -> bool:
    """HTML is read for its links even where it is not kept."""
    return kind in HTML_TYPES or is_kept(kind, types)


def charset_label(content_type: str) -> str:
    label = _CHARSET.search(content_type)
    return label[1] if label else ""


def names_other_type(url: str, types: Collection[str]) -> bool:
    name = url.partition("?")[0].rpartition("/")[2]
    kind = _BY_EXTENSION.get(name[name.rfind(".") :].lower())
    is_about_a_file = ":" in name  # /wiki/File:Moon.jpg
    return kind is not None and not is_about_a_file and not is_kept(kind, types)
