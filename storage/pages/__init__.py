"""The record of a page, and its body in its codec. No LMDB."""
