"""The Qwen3.5 tokenizer, as the `paper` scorer uses it."""

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ..._support.memory import give_back_freed_memory
from ...benchmark.downloads import TOKENIZER
from ...errors import InputError

Tokenize = Callable[[str], list[str]]

# No Qwen token spans these places: the start of a line with no indent, and the space before a word. Tokenizing
# between them gives the same pieces, and lets a cache serve the words that answers copy from fragments.
# Each pattern begins with its one character, which the search then skips to.
_LINE_BREAK = re.compile(r"\n(?=[!-~])")
_SPACE_BEFORE_WORD = re.compile(r" (?<=[!-~] )(?=[A-Za-z])")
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
    give_back_freed_memory()  # Reading the file takes 170 MB more than the tokenizer needs afterwards.

    def tokens_of(text: str) -> tuple[str, ...]:
        valid = _SURROGATE.sub("\ufffd", text)
        pieces = tokenizer.encode(valid, add_special_tokens=False).tokens
        return tuple(filter(None, map(_as_token, pieces)))

    first_word_tokens = lru_cache(maxsize=20_000)(tokens_of)

    @lru_cache(maxsize=100_000)
    def later_word_tokens(word: str) -> tuple[str, ...]:
        return tokens_of(" " + word)

    @lru_cache(maxsize=2_000)  # A scenario's items follow each other, so older lines seldom come again.
    def line_tokens(line: str) -> tuple[str, ...]:
        first_word, *later_words = _SPACE_BEFORE_WORD.split(line)
        later_tokens = chain.from_iterable(map(later_word_tokens, later_words))
        return (*first_word_tokens(first_word), *later_tokens)

    def tokenize(text: str) -> list[str]:
        *whole_lines, last_line = _LINE_BREAK.split(text)
        tokens: list[str] = []
        for line in whole_lines:
            tokens += line_tokens(line + "\n")
        tokens += line_tokens(last_line)
        return tokens

    has_right_size = tokenizer.get_vocab_size(with_added_tokens=False) in _VOCABULARY_SIZES
    if path and not (has_right_size and tokenize(_PROBE) == _PROBE_PIECES):
        raise InputError(
            f"{path} is not the Qwen3.5 tokenizer, and any other would change the scores. "
            f"Use tokenizer.json from {TOKENIZER.repo_id}; `perspectivegap fetch` downloads it."
        )
    return tokenize


@lru_cache(maxsize=100_000)
def _as_token(piece: str) -> str | None:
    """Return a piece as the scorer compares it, or None if it does not count."""
    token = piece.lstrip("Ġ").lower()  # The tokenizer writes a leading space as Ġ.
    if not _has_letter_or_digit(token):
        return None
    return sys.intern(token)  # Equal n-grams then hold the same objects, and compare at once.
