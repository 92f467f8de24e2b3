"""Registered domains, by the Public Suffix List."""

from functools import cache

from publicsuffixlist import PublicSuffixList

from crawler.web.urls import is_address


def registered_domain(host: str) -> str:
    """An address, or a name with no registered domain, stands for itself."""
    if is_address(host):
        return host
    bare = host.removeprefix("www.") if host.count(".") > 1 else host
    return suffix_list().privatesuffix(bare) or bare


@cache
def suffix_list() -> PublicSuffixList:
    return PublicSuffixList()
