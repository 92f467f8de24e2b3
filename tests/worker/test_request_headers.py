import hashlib
import json
import re
import runpy
import sys
import time
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import given
from hypothesis import strategies as st

from crawler.cli.keygen import keygen
from crawler.errors import CommandError
from crawler.web.urls import normalize, origin_of
from crawler.worker.signing import Signer
from tests.answers import page
from tests.worker.servers import fetching, serving

AGENT = "https://bot.example"
COOKIE = b"a.example\tFALSE\t/\tFALSE\t0\tours\t1"


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    """Its file, and its public JWK."""
    file = tmp_path_factory.mktemp("key") / "bot.pem"
    (jwk,) = json.loads(CliRunner().invoke(keygen, ["-o", str(file), "--dir", "unused"]).stdout)["keys"]
    return str(file), jwk


def verified(jwk, headers, components):
    """The parameters of the signature, whose base is built here as RFC 9421 section 2.5 says."""
    label, _, parameters = headers["signature-input"].partition("=")
    assert parameters.startswith(f"({' '.join(components)});")
    base = "".join(f"{name}: {value}\n" for name, value in components.items()) + f'"@signature-params": {parameters}'
    signature = b64decode(re.fullmatch(f"{label}=:(.*):", headers["signature"])[1])
    Ed25519PublicKey.from_public_bytes(urlsafe_b64decode(jwk["x"] + "=")).verify(signature, base.encode())
    return {name: value.strip('"') for name, value in re.findall(r";(\w+)=([^;]*)", parameters)}


def heads_of(*requests, **settings):
    """For each request, its headers as pairs."""
    heads = []

    def converse(connection):
        while head := connection.recv(65536):
            heads.append([(name.lower(), value) for name, value in re.findall("\n(.*?): (.*)\r", head.decode())])
            connection.sendall(page().to_bytes())

    with serving(converse) as port, fetching(**settings) as get:
        for traits in requests:
            get(f"http://a.example:{port}/100%zz|", **traits)
    return heads


def test_keygen_keeps_the_key_private_and_never_overwrites(key):
    file, jwk = Path(key[0]), key[1]
    before, canonical = file.read_bytes(), f'{{"crv":"Ed25519","kty":"OKP","x":"{jwk["x"]}"}}'.encode()
    assert jwk == json.loads(canonical) | {"kid": urlsafe_b64encode(hashlib.sha256(canonical).digest()).decode()[:-1]}
    assert isinstance(CliRunner().invoke(keygen, ["-o", str(file)]).exception, CommandError)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (before, 0o600)


def test_each_request_has_a_signature_of_its_own(key):
    nonces = set()
    for head in map(dict, heads_of({}, {"prerequisite": "robots.txt"}, sign_key=key[0], sign_agent=AGENT)):
        found = verified(key[1], head, {'"@authority"': head["host"], '"signature-agent"': f'"{AGENT}"'})
        assert head["signature-agent"] == f'"{AGENT}"'
        assert (found["tag"], found["keyid"], found["alg"]) == ("web-bot-auth", key[1]["kid"], "ed25519")
        assert int(found["created"]) <= time.time() < int(found["expires"]) == int(found["created"]) + 300
        nonces.add(found["nonce"])
    assert len(nonces) == 2


@given(
    st.sampled_from(["http", "https"]),
    st.text("ab_-.ü1", min_size=1) | st.ip_addresses(v=6).map("[{}]".format) | st.ip_addresses(v=4).map(str),
    st.sampled_from(["", ":80", ":443", ":8080"]),
)
def test_every_origin_can_be_signed(key, scheme, host, port):
    if url := normalize(f"{scheme}://{host}{port}/"):
        lines = Signer(key[0], AGENT).header_lines(origin_of(url).text)
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        assert verified(key[1], headers, {'"@authority"': url.split("/")[2], '"signature-agent"': f'"{AGENT}"'})


def test_a_header_of_the_site_replaces_ours_and_goes_with_no_other_request(key):
    theirs = ["accept: a/b", "Cookie: theirs=1", "USER-AGENT: x", "If-None-Match: y", "Signature: z"]
    traits = {"cookies": [COOKIE], "conditions": ["If-None-Match: ours"]}
    replaced, plain = heads_of(traits | {"site_headers": theirs}, traits, sign_key=key[0], sign_agent=AGENT)
    assert sorted(f"{name}: {value}" for name, value in replaced if name not in ("host", "accept-encoding")) == sorted(
        map(str.lower, theirs)
    )
    assert dict(plain)["cookie"] == "ours=1" and dict(plain)["accept"].startswith("text/html")


def test_the_recipe_signs_the_key_directory(key, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["key_directory.py", key[0], "bot.example"])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "docs/recipes/key_directory.py"), run_name="__main__")
    block = (tmp_path / "key-directory.conf").read_text()
    headers = {name.lower(): value for name, value in re.findall(r"add_header (\S+) '(.*)';", block)}
    found = verified(key[1], headers, {'"@authority";req': "bot.example"})
    assert (found["tag"], found["keyid"]) == ("http-message-signatures-directory", key[1]["kid"])
    assert json.loads(re.search("return 200 '(.*)';", block)[1]) == {"keys": [key[1]]}
