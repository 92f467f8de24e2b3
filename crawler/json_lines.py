"""A record as one line of JSON."""

import re
from typing import Any

import orjson

# JSON allows these raw, but a terminal obeys some, and line splitters break at others: U+007F to U+009F, U+2028 and
# U+2029. Each pattern goes with its rarest byte in UTF-8, since looking for one byte is many times faster.
_UNSAFE = {
    0x7F: re.compile(rb"\x7f"),
    0xC2: re.compile(rb"\xc2[\x80-\x9f]"),
    0xA8: re.compile(rb"\xe2\x80\xa8"),
    0xA9: re.compile(rb"\xe2\x80\xa9"),
}
_STYLE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_OMIT_MICROSECONDS | orjson.OPT_UTC_Z


def json_line(record: dict[str, Any]) -> bytes:
    line = orjson.dumps(record, option=_STYLE)
    for byte, pattern in _UNSAFE.items():
        if byte in line:
            line = pattern.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), line)
    return line
