import sys
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from hypothesis import given
from hypothesis import strategies as st

from crawler.cli.network_checks import check_network_settings, network_warnings
from crawler.errors import BadUsage
from crawler.settings import network_values
from crawler.settings.model import Settings
from crawler.settings.network_values import parse_proxy, without_password

KEY, AGENT = ed25519.Ed25519PrivateKey.generate(), "https://bot.example"


def pem(key, encryption=None):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, encryption or serialization.NoEncryption())


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("HTTP://Proxy.Example:3128/", "http://proxy.example:3128"),
        ("https://u:p@proxy", "https://proxy:443"),
        ("socks5://[::1]", "socks5://[::1]:1080"),
    ],
)
def test_a_proxy_as_people_type_it(text, plain):
    assert str(parse_proxy(text)) == plain


@pytest.mark.parametrize(
    ("read", "text"),
    [
        *(("proxy", it) for it in ("proxy:3128", "socks5h://p", "http://p:0", "http://p:99999", "http://p/proxy.pac")),
        *(("proxy", it) for it in ("http://", "http://[:]", "http://u:%00@p", f"socks5://u:{'p' * 256}@p")),
        *(("source_address", it) for it in ("eth0", "0.0.0.0", "::", "224.0.0.1", "fe80::1%eth0", "127.0.0.1:80")),
        *(("sign_agent", it) for it in ("bot.example", "http://a.example", 'https://a.example/"', "https://u:p@a.b")),
    ],
)
def test_bad_values_are_refused(read, text):
    with pytest.raises(ValueError, match=r"such as|PORT|port|bytes"):
        getattr(network_values, read)(text)


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6),
    st.sampled_from(
        ["http://u:{}@p:1", "u:{}@p", "socks5://{}@p", "p:1:u:{}", "p:1@u:{}", "http://u:{}", "ftp://u:{}@"]
    ),
)
def test_no_spelling_shows_the_password(tail, form):
    assert "s3cret" not in without_password(form.format(f"s3cret{tail}"))
    proxy = parse_proxy(text := f"http://u:s3cret{quote(tail, safe='@/#?:')}@p:1")
    assert proxy.password == f"s3cret{tail}".encode() and "s3cret" not in f"{proxy} {proxy!r}"
    assert without_password(text) == "http://***@p:1"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"source_address": "192.0.2.77"}, "does not have the address"),
        ({"source_address": "127.0.0.9", "proxy": "http://[::1]:1"}, "both in IPv4"),
        ({"sign_key": "bot.pem"}, "needs --sign-agent"),
        ({"sign_agent": AGENT}, "needs --sign-key"),
        ({"sign_agent": AGENT, "sign_key": "/no/such.pem"}, "Cannot read"),
    ],
)
def test_settings_that_cannot_work_stop_the_start(settings, words):
    with pytest.raises(BadUsage, match=words):
        check_network_settings(Settings(**settings))


def test_only_a_private_ed25519_key_will_do(tmp_path, monkeypatch):
    settings = Settings(sign_key=str(file := tmp_path / "bot.pem"), sign_agent=AGENT)
    for content, words in (
        (b"", "no private Ed25519"),
        (b'{"keys": []}', "no private Ed25519"),
        (pem(ec.generate_private_key(ec.SECP256R1())), "no private Ed25519"),
        (pem(KEY, serialization.BestAvailableEncryption(b"x")), "passphrase"),
    ):
        file.write_bytes(content)
        with pytest.raises(BadUsage, match=words):
            check_network_settings(settings)
    file.write_bytes(b"\xef\xbb\xbf" + pem(KEY).replace(b"\n", b"\r\n"))
    check_network_settings(settings)
    for mode, count in (0o644, 1), (0o640, 0):
        file.chmod(mode)
        assert len(network_warnings(settings, {})) == count
    monkeypatch.setitem(sys.modules, "http_message_signatures", None)
    with pytest.raises(BadUsage, match=r"sitewalk\[sign\]"):
        check_network_settings(settings)


def test_ignored_variables_are_named_and_not_shown():
    environment = {"HTTPS_PROXY": "http://u:s3cret@p", "http_proxy": "", "no_proxy": "*", "PATH": "/bin"}
    assert network_warnings(Settings(), environment) == [
        "Warning: HTTPS_PROXY is set and ignored; to use a proxy, give --proxy."
    ]
    assert network_warnings(Settings(proxy="http://u:s3cret@p"), environment) == [
        "Warning: no_proxy is set and ignored; every request goes through --proxy."
    ]
