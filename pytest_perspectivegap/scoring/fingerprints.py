"""The n-grams by which the `paper` scorer recognises a fragment."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from ..benchmark.types import Fragment
from .tokenizer import Tokenize

GIVEN_AT = 0.7
LEAKED_AT = 0.3

Gram = str | tuple[str, ...]


def _grams(tokens: list[str]) -> Iterator[Gram]:
    return chain(tokens, pairwise(tokens), zip(tokens, tokens[1:], tokens[2:], strict=False))


class Fingerprints:
    """Of one evaluation's fragments: the n-grams that each has and no other, less those made of role names."""

    def __init__(self, tokenize: Tokenize, fragments: Iterable[Fragment], roles: Iterable[str]) -> None:
        self._tokenize = tokenize
        self._prints = {fragment.id: set(_grams(tokenize(fragment.text))) for fragment in fragments}
        seen: set[Gram] = set()
        shared: set[Gram] = set()
        for grams in self._prints.values():
            shared |= seen & grams
            seen |= grams
        role_tokens = {token for role in roles for token in tokenize(role)}
        shared |= {gram for gram in seen if role_tokens.issuperset((gram,) if isinstance(gram, str) else gram)}
        for grams in self._prints.values():
            grams -= shared

    def shares(self, text: str) -> dict[str, float]:
        """For each fragment, how much of its fingerprint the text has."""
        found = set(_grams(self._tokenize(text)))
        return {
            fragment_id: round(len(grams & found) / len(grams), 3) if grams else 0.0
            for fragment_id, grams in self._prints.items()
        }
