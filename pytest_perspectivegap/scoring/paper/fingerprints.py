"""The n-grams by which the `paper` scorer recognises a fragment."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, pairwise

from ...benchmark.types import Fragment
from .tokenizer import Tokenize

GIVEN_AT = 0.7
LEAKED_AT = 0.3

Gram = str | tuple[str, ...]


def _grams(tokens: list[str]) -> Iterator[Gram]:
    return chain(tokens, pairwise(tokens), zip(tokens, tokens[1:], tokens[2:], strict=False))


@lru_cache(maxsize=128)  # A scenario's seeds follow each other, and distractors recur throughout.
def _tokens_and_grams(tokenize: Tokenize, text: str) -> tuple[list[str], frozenset[Gram]]:
    tokens = tokenize(text)
    return tokens, frozenset(_grams(tokens))


class Fingerprints:
    """Of one evaluation's fragments: the n-grams that each has and no other, less those made of role names."""

    def __init__(self, tokenize: Tokenize, fragments: Iterable[Fragment], roles: Iterable[str]) -> None:
        self._tokenize = tokenize
        read = {fragment.id: _tokens_and_grams(tokenize, fragment.text) for fragment in fragments}
        role_tokens = {token for role in roles for token in tokenize(role)}
        self._seen: set[Gram] = set()
        shared: set[Gram] = set()
        for tokens, grams in read.values():
            shared |= self._seen & grams
            self._seen |= grams
            for names_roles, run in groupby(tokens, role_tokens.__contains__):
                if names_roles:
                    shared.update(_grams(list(run)))
        self._prints = {fragment_id: grams - shared for fragment_id, (_, grams) in read.items()}

    def shares(self, text: str) -> dict[str, float]:
        """For each fragment, how much of its fingerprint the text has."""
        found = self._seen.intersection(_grams(self._tokenize(text)))
        return {
            fragment_id: round(len(grams & found) / len(grams), 3) if grams else 0.0
            for fragment_id, grams in self._prints.items()
        }
