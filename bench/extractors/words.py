"""Texts compared as bags of words."""

import re
from collections import Counter


def words_in(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))
