"""Undoing JSON, Python, HTML and URL escapes, which a model reads through.

Fragments and prompts get the same treatment, so a backslash that was no escape does not spoil a copy.
"""

import html
import re
from urllib.parse import unquote

_MOST_ROUNDS = 4
# Each level of nesting doubles the backslashes, so any number of them starts an escape.
_ESCAPE = re.compile(
    r"""
    \\(?:
        (?<=\b[A-Za-z]:\\)(?P<path>(?P<more>\\*+)(?![nru])\w[\w.$ -]*+(?:\\(?P=more)\w[\w.$ -]*+)*+)
      | \\*+(?:
            (?P<latex>times|text[a-z]*+|tfrac|theta|tau|tilde|nabla|neq|rho|right[a-z]*+|rangle)(?![a-z])
          | (?P<utf16>u[0-9a-fA-F]{4}(?:\\++u[0-9a-fA-F]{4})*+)
          | U(?P<utf32>00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})
          | (?P<bytes>x[0-9a-fA-F]{2}(?:\\++x[0-9a-fA-F]{2})*+)
          | (?P<character>[nrt"'/])
        )?
    )
    """,
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:amp;)*(\#\d{1,7}|\#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
_IN_URL = re.compile(r"(?:://|[?&]\w{1,40}=)\S++|(?<=\w)%40(?=[\w-]{1,63}\.\w)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_NOT_HEX = str.maketrans("", "", "\\ux")


def unescaped(text: str) -> str:
    """Undo all escapes. A judge is sent this text, so a change here makes users pay for its answers again."""
    for _ in range(_MOST_ROUNDS):  # One kind of escape may be written in the other.
        before = text
        text = _ESCAPE.sub(_meaning, text)
        text = _ENTITY.sub(lambda found: html.unescape(f"&{found[1]};"), text)
        if text == before:
            break
    if "%" in text:
        text = _IN_URL.sub(lambda found: unquote(found[0]), text)
    return text


def _meaning(escape: re.Match[str]) -> str:
    """Return what a backslash escape stands for. A Windows path or a LaTeX command stays as it is."""
    match escape.lastgroup:
        case "character":
            return _CONTROLS.get(escape["character"], escape["character"])
        case "utf16":
            data = bytes.fromhex(escape["utf16"].translate(_NOT_HEX))
            return data.decode("utf-16-be", "replace")
        case "utf32":
            return chr(int(escape["utf32"], 16))
        case "bytes":
            data = bytes.fromhex(escape["bytes"].translate(_NOT_HEX))
            try:
                return data.decode()
            except UnicodeDecodeError:  # Then it is from the `ascii()` of a string, not the `repr()` of bytes.
                return data.decode("latin-1")
    return escape[0]
