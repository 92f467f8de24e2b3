"""Registered domains, by the Public Suffix List."""

from functools import cache

from publicsuffixlist import PublicSuffixList

from crawler.web.urls import is_address, without_www


def registered_domain(host: str) -> str:
    """An address, or a name with no registered domain, stands for itself."""
    if is_address(host):
        return host
    bare = without_www(host)
    return (bare.count(".") > 1 and suffix_list().privatesuffix(bare)) or bare


@cache
def suffix_list() -> PublicSuffixList:
    return PublicSuffixList()
