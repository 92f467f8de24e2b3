"""Pages' text as WET, the form of WARC in which Common Crawl gives it: a `conversion` record for each page."""

from collections.abc import Iterator
from io import BytesIO

from crawler.export.shard_export import ShardExport
from crawler.export.warc import Warc

_PLAIN_TEXT = {"WARC-Identified-Payload-Type": "text/plain"}  # or readers skip a text that looks like code


class Wet(Warc):
    description = "The main text of each page, in UTF-8."

    def records(self, shard: ShardExport) -> Iterator[object]:
        for page in shard.records():
            text = page["text"].encode()
            yield self.writer.create_warc_record(
                page["url"],
                "conversion",
                BytesIO(text),
                len(text),
                warc_content_type="text/plain",
                warc_headers_dict=self.fields("conversion", page["fetched_at"], page["truncated"], _PLAIN_TEXT),
            )
