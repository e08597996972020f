"""Random tokens in the shapes that services issue, and the places where people leave them."""

import base64
import json
import random
import string
import textwrap
import urllib.parse
from collections.abc import Callable

ALPHANUMERIC = string.ascii_letters + string.digits
URL_SAFE = ALPHANUMERIC + "-_"
HEX = "0123456789abcdef"


def tokens(chance: random.Random) -> dict[str, str]:
    def some(count: int, alphabet: str = ALPHANUMERIC) -> str:
        return "".join(chance.choices(alphabet, k=count))

    def encoded(count: int) -> str:
        return base64.b64encode(chance.randbytes(count)).decode()

    def segment(value: object) -> str:
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    def key(label: str, size: int, width: int = 64, headers: str = "") -> str:
        body = textwrap.fill(encoded(size), width)
        return f"-----BEGIN {label}-----\n{headers}{body}\n-----END {label}-----"

    capitals = string.ascii_uppercase + string.digits
    return {
        "age": "AGE-SECRET-KEY-1" + some(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"),
        "Anthropic": f"sk-ant-api03-{some(93, URL_SAFE)}AA",
        "Atlassian": f"ATATT3xFfGF0{some(171, URL_SAFE)}={some(8, HEX.upper())}",
        "AWS key id": "AKIA" + some(16, string.ascii_uppercase + "234567"),
        "AWS secret, named": "aws_secret_access_key = " + encoded(30),
        "Azure storage": f"AccountName=files;AccountKey={encoded(64)};",
        "DigitalOcean": "dop_v1_" + some(64, HEX),
        "Docker Hub": "dckr_pat_" + some(27, URL_SAFE),
        "GitHub": f"gh{some(1, 'pousr')}_{some(36)}",
        "GitHub, fine-grained": f"github_pat_{some(22)}_{some(59)}",
        "GitLab": "glpat-" + some(20, URL_SAFE),
        "Google API": "AIzaSy" + some(33, URL_SAFE),
        "Google client": "GOCSPX-" + some(28, URL_SAFE),
        "Google access": "ya29.a0" + some(200, URL_SAFE),
        "Grafana": f"glsa_{some(32)}_{some(8, HEX)}",
        "Groq": "gsk_" + some(52),
        "Hugging Face": "hf_" + some(34, string.ascii_letters),
        "JWT": ".".join([segment({"alg": "HS256", "typ": "JWT"}), segment({"sub": some(12)}),
                         some(43, URL_SAFE)]),
        "Linear": "lin_api_" + some(40),
        "npm": "npm_" + some(36),
        "OpenAI": "sk-" + some(48),
        "OpenAI, project": "sk-proj-" + some(156, URL_SAFE),
        "OpenRouter": "sk-or-v1-" + some(64, HEX),
        "PyPI": "pypi-AgE" + some(170, URL_SAFE),
        "RubyGems": "rubygems_" + some(48, HEX),
        "SendGrid": f"SG.{some(22, URL_SAFE)}.{some(43, URL_SAFE)}",
        "Shopify": "shpat_" + some(32, HEX),
        "Slack": f"xoxb-{some(12, string.digits)}-{some(13, string.digits)}-{some(24)}",
        "Slack webhook": "https://hooks.slack.com/services/"
                         f"T{some(10, capitals)}/B{some(10, capitals)}/{some(24)}",
        "Stripe": "sk_live_" + some(chance.choice([24, 99])),
        "Vault": "hvs." + some(chance.choice([24, 91]), URL_SAFE),
        "xAI": "xai-" + some(80),
        "Ed25519 key": key("PRIVATE KEY", 48),
        "RSA key": key("RSA PRIVATE KEY", 1190),
        "encrypted key": key("EC PRIVATE KEY", 128, headers="Proc-Type: 4,ENCRYPTED\nDEK-Info: "
                             f"AES-128-CBC,{some(32, HEX.upper())}\n\n"),
        "OpenSSH key": key("OPENSSH PRIVATE KEY", 250, 70),
        "OpenPGP key": key("PGP PRIVATE KEY BLOCK", 900, headers="\n"),
    }


Surrounding = Callable[[str], bytes]

# Those that the gate sets out to read.
PLAIN: dict[str, Surrounding] = {
    "alone": lambda token: token.encode(),
    "shell": lambda token: f"set -e\nexport KEY='{token}'\n".encode(),
    "JSON": lambda token: json.dumps({"keys": ["first\n" + token]}).encode(),
    "JSON in JSON": lambda token: json.dumps({"body": json.dumps({"key": token})}).encode(),
    "YAML": lambda token: f"key: |\n{textwrap.indent(token, '    ')}\nnext: 1\n".encode(),
    "XML, CRLF": lambda token: f"<a>\n<key>{token}</key></a>".replace("\n", "\r\n").encode(),
    "comment": lambda token: textwrap.indent(f"Was:\n{token}\n", "// ").encode(),
    "string literals": lambda token: " +\n".join(
        json.dumps(line + "\n") for line in token.split("\n")).encode(),
    "sentence": lambda token: f"The key is {token}. Keep it safe.\n".encode(),
    "coloured log": lambda token: f"12:00 \x1b[1;31m{token}\x1b[0m\n".encode(),
    "minified": lambda token: f"{'a=b(c);' * 999}k=`{token}`;{'d()' * 999}".encode(),
    "binary": lambda token: bytes(range(256)) + token.encode() + bytes(range(256)),
    "UTF-16": lambda token: f"$key = '{token}'\r\n".encode("utf-16"),
}

DISGUISED: dict[str, Surrounding] = {
    "base64 by itself": lambda token: b"key: " + base64.b64encode(token.encode()) + b"\n",
    "percent-encoded": lambda token: f"/a?b={urllib.parse.quote('c=' + token)}&d".encode(),
    "between letters": lambda token: f"usage{token}error".encode(),
    "base64 after other text": lambda token: base64.b64encode(f"user:{token}".encode()),
    "split in two": lambda token: f'"{token[:12]}" + "{token[12:]}"'.encode(),
}
