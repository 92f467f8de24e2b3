"""What `export` writes: the choice of pages, their records, and the formats that `formats.py` lists."""
