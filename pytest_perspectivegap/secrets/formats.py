"""Knowing a secret by its look alone: the token formats of well-known services, and random text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from .._support.scanning import long_words

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# A sample such as `password123` has no letter after a digit, and a template such as `${PASSWORD}` has other marks.
_PASSWORD_IN_URL = r"[a-z][a-z0-9+]{1,20}://[^\s/:@\"]{0,100}:(?=[^@]{0,100}\d[A-Za-z])([\w%+=.~!-]{8,100})(?=@)"

# For each format: its name, a text that every such token holds, and the pattern of the token. Looking for that text is
# many times quicker than running the pattern, and nearly every prompt has none of them.
_TOKEN_FORMATS = (
    ("openai", "sk-", r"sk-[\w-]{20,}"),  # Also Anthropic's, OpenRouter's and DeepSeek's.
    ("stripe", "k_live_", r"[sr]k_live_\w{16,}"),
    ("stripe", "k_test_", r"[sr]k_test_\w{16,}"),
    ("stripe", "whsec_", r"whsec_[\w+/]{24,}"),
    ("github", "ghp_", r"ghp_\w{30,}"),
    ("github", "gho_", r"gho_\w{30,}"),
    ("github", "ghs_", r"ghs_\w{30,}"),
    ("github", "ghu_", r"ghu_\w{30,}"),
    ("github", "ghr_", r"ghr_\w{30,}"),
    ("github", "github_pat_", r"github_pat_\w{22,}"),
    ("gitlab", "glpat-", r"glpat-[\w-]{20,}"),
    ("aws", "AKIA", r"AKIA[A-Z0-9]{16}"),
    ("aws", "ASIA", r"ASIA[A-Z0-9]{16}"),
    ("google", "AIza", r"AIza[\w-]{30,}"),
    ("google", "ya29.", r"ya29\.[\w.-]{30,}"),
    ("google", "GOCSPX-", r"GOCSPX-[\w-]{24,}"),
    ("slack", "xox", r"xox[a-z]-[\w-]{20,}"),
    ("huggingface", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("groq", "gsk_", r"gsk_\w{30,}"),
    ("xai", "xai-", r"xai-\w{30,}"),
    ("nvidia", "nvapi-", r"nvapi-[\w-]{30,}"),
    ("tavily", "tvly-", r"tvly-[\w-]{24,}"),
    ("langsmith", "lsv2_", r"lsv2_\w{30,}"),
    ("npm", "npm_", r"npm_[A-Za-z0-9]{36,}"),
    ("pypi", "pypi-Ag", r"pypi-Ag[\w-]{50,}"),
    ("sendgrid", "SG.", r"SG\.[\w-]{20,30}\.[\w-]{40,}"),
    ("telegram", ":AA", r"(?:bot)?\d{6,12}:AA[\w-]{30,}"),
    ("password", "@", _PASSWORD_IN_URL),
    ("jwt", "eyJ", r"eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}"),
)
# A token stands apart from other letters and digits, unless those end an escape such as `\n` or `%3D`.
_TOKEN_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_TOKEN_END = r"(?![A-Za-z0-9])"
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]|-(?!----))*+-----END [A-Z ]{0,20}KEY-----")
_SAMPLE_IN_A_MANUAL = re.compile(r"EXAMPLE|x{8}|X{8}")
_LONG_RUN_WITH_A_DIGIT = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{16}|^(Bearer|Basic) ")
_SHORTEST_RANDOM_TEXT = 16
_SHORTEST_TOKEN = 20


@lru_cache(maxsize=512)  # Each request repeats the history.
def tokens_in(text: str) -> Mapping[str, str]:
    """Return the tokens of well-known formats in a text, each with the name of its format."""
    tokens: dict[str, str] = {}
    if len(text) < _SHORTEST_TOKEN:  # Most strings of a report are names and ids.
        return tokens
    words = " ".join(long_words(text, _SHORTEST_TOKEN))  # No token has a space, and prose has few words so long.
    for name, telltale, pattern in _TOKEN_FORMATS:
        # "task-" holds a telltale too. The bare pattern is quick, since a search can skip to its first letters.
        if telltale not in words or not re.search(pattern, words, re.ASCII):
            continue
        for token in re.findall(_TOKEN_START + pattern + _TOKEN_END, words, re.ASCII):
            is_words = token.islower() and not re.search(r"\d", token)  # Such as `sk-learn-is-a-library-for`.
            if not is_words and not _SAMPLE_IN_A_MANUAL.search(token):
                tokens[token] = name
    if "PRIVATE KEY-----" in text:
        tokens |= dict.fromkeys(_PRIVATE_KEY.findall(text), "privatekey")
    return tokens


def looks_like_a_key(value: str) -> bool:
    """Say whether a value looks like a key. Requests are matched without such values, so the rule must not change."""
    return _LONG_RUN_WITH_A_DIGIT.search(value) is not None


def looks_random(value: str) -> bool:
    """Say whether a value may be a key. This is wider than `looks_like_a_key`, and takes many an id too."""
    if len(value) < _SHORTEST_RANDOM_TEXT or " " in value:
        return False
    if looks_like_a_key(value) or re.search(UUID, value):
        return True
    # Words and dates, also in camelCase, seldom change between small letters, capitals and digits. Random text does.
    changes = 0
    for left, right in pairwise(value):
        if left.isalnum() and right.isalnum():
            changes += _kind_of(left) != _kind_of(right)
    return changes >= len(value) * 0.4


def _kind_of(character: str) -> tuple[bool, bool]:
    return character.isdigit(), character.isupper()
