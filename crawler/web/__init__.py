"""The formats of the web. Pure: bytes in, values out."""
