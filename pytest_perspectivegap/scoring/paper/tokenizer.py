"""The Qwen3.5 tokenizer, as the `paper` scorer uses it."""

import contextlib
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ...benchmark.downloads import TOKENIZER
from ...errors import InputError

Tokenize = Callable[[str], list[str]]

# No Qwen token spans these places: the start of a line with no indent, and the space before a word. Tokenizing
# between them gives the same pieces, and lets a cache serve the words that answers copy from fragments.
_LINE_START = re.compile(r"(?<=\n)(?=[!-~])")
_WORD_START = re.compile(r"(?<=[!-~])(?= [A-Za-z])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_has_letter_or_digit = re.compile("[a-z0-9]").search

# How we know that a user's file is the right tokenizer.
_VOCABULARY_SIZES = range(248_000, 249_000)
_PROBE = "Orchestrators delegate 2048 subtasks."
_PROBE_PIECES = ["or", "ch", "estr", "ators", "delegate", "2", "0", "4", "8", "sub", "tasks"]


def load_tokenizer(path: Path | None = None) -> Tokenize:
    """Return a function from text to its tokens, by a local `tokenizer.json` or else the hub's."""
    from tokenizers import Tokenizer

    file = path or TOKENIZER.fetch()
    try:
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{file}: not a readable tokenizer.json: {error}") from None
    _give_back_freed_memory()

    @lru_cache(maxsize=100_000)
    def word_tokens(word: str) -> tuple[str, ...]:
        valid = _SURROGATE.sub("\ufffd", word)
        tokens = []
        for piece in tokenizer.encode(valid, add_special_tokens=False).tokens:
            token = piece.lstrip("Ġ").lower()  # The tokenizer writes a leading space as Ġ.
            if _has_letter_or_digit(token):
                tokens.append(token)
        return tuple(tokens)

    @lru_cache(maxsize=20_000)
    def line_tokens(line: str) -> tuple[str, ...]:
        by_word = map(word_tokens, _WORD_START.split(line))
        return tuple(chain.from_iterable(by_word))

    def tokenize(text: str) -> list[str]:
        by_line = map(line_tokens, _LINE_START.split(text))
        return list(chain.from_iterable(by_line))

    has_right_size = tokenizer.get_vocab_size(with_added_tokens=False) in _VOCABULARY_SIZES
    if path and not (has_right_size and tokenize(_PROBE) == _PROBE_PIECES):
        raise InputError(
            f"{path} is not the Qwen3.5 tokenizer, and any other would change the scores. "
            f"Use tokenizer.json from {TOKENIZER.repo_id}; `perspectivegap fetch` downloads it."
        )
    return tokenize


def _give_back_freed_memory() -> None:
    """Reading the file takes 170 MB more than the tokenizer needs afterwards, and glibc would keep that."""
    if sys.platform == "linux":
        import ctypes

        with contextlib.suppress(AttributeError, OSError):  # Other C libraries have no such function.
            ctypes.CDLL(None).malloc_trim(0)
