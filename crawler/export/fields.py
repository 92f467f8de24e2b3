"""The names of the fields that records can have."""

PAGE = (
    *("url", "site", "status", "content_type", "address", "headers", "fetched_at", "checked_at", "digest"),
    *("duplicate_of", "redirect_to", "truncated", "directives", "soft_404"),
)
BODY = ("body", "body_base64")
TEXT = (
    *("title", "description", "published_at", "language", "detected_language", "canonical"),
    *("text_digest", "simhash", "links", "text"),
)
CHANGE = ("change", "reason")
LINK = ("from", "to", "text", "rel")

WITH_BODY = (*PAGE, "charset", *BODY)
WITH_TEXT = (*PAGE, "charset", *TEXT)
ANY = (*PAGE, "charset", *BODY, *TEXT)
