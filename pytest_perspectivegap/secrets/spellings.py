"""The ways in which programs write a secret, and replacing it in all of them."""

import html
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus

_SHORTEST_SECRET_LINE = 12


@lru_cache(maxsize=1024)
def spellings(secret: str) -> tuple[str, ...]:
    """Return a text as it is, and as it looks once escaped. Recordings store positions in this list, so only append."""
    in_ascii, in_utf8 = _in_json(secret)
    as_bytes = secret.encode(errors="replace")
    return (
        secret,
        in_ascii,
        in_utf8,
        *_in_json(in_ascii),  # A tool's arguments and results are JSON inside a JSON string.
        *_in_json(in_utf8),
        in_ascii.replace("/", "\\/"),  # PHP
        re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_utf8),  # Go
        re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda found: found[0].upper(), in_ascii),  # .NET
        repr(secret)[1:-1],
        repr(secret + '"')[1:-2],  # With both kinds of quote in a text, Python escapes the single ones.
        repr(as_bytes)[2:-1],
        quote(as_bytes, safe=""),
        quote(as_bytes),
        quote_plus(as_bytes),
        html.escape(secret),
    )


def with_its_lines(secret: str) -> list[str]:
    """Return a secret and, if it has several lines as a private key does, each line that is a secret by itself."""
    found = [secret]
    for line in map(str.strip, secret.splitlines()):
        if line == secret or line.startswith("-----"):  # A private key's first and last lines are no secret.
            continue
        if len(line) >= _SHORTEST_SECRET_LINE:
            found.append(line)
    return found


def replace_all(text: str, replacements: Mapping[str, str]) -> str:
    """Replace each key with its value in one pass. Where keys overlap, the longest wins."""
    present = [old for old in replacements if old in text]
    if not present:
        return text
    present.sort(key=len, reverse=True)
    pattern = "|".join(map(re.escape, present))
    return re.sub(pattern, lambda found: replacements[found[0]], text)


def _in_json(text: str) -> tuple[str, str]:
    """Return a text as the inside of a JSON string: in ASCII, and with other characters left as they are."""
    in_ascii = json.dumps(text)
    in_utf8 = json.dumps(text, ensure_ascii=False)
    return in_ascii[1:-1], in_utf8[1:-1]
