"""The n-grams by which the `paper` scorer recognises a fragment."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, pairwise

from ...benchmark.types import Fragment
from ..types import ratio
from .tokenizer import Tokenize

# The share of its fingerprint at which a needed fragment has arrived, and at which a forbidden one has leaked.
GIVEN_AT = 0.7
LEAKED_AT = 0.3

Gram = str | tuple[str, ...]


def _grams(tokens: list[str]) -> Iterator[Gram]:
    """Return every run of one, two and three tokens."""
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return chain(tokens, pairwise(tokens), triples)


@lru_cache(maxsize=128)  # A scenario's seeds follow each other, and distractors recur throughout.
def _tokens_and_grams(tokenize: Tokenize, text: str) -> tuple[list[str], frozenset[Gram]]:
    tokens = tokenize(text)
    return tokens, frozenset(_grams(tokens))


class Fingerprints:
    """A fragment's fingerprint is the n-grams that it has and no other has, less those made of role names."""

    def __init__(self, tokenize: Tokenize, fragments: Iterable[Fragment], roles: Iterable[str]) -> None:
        self._tokenize = tokenize
        role_tokens: set[str] = set()
        for role in roles:
            role_tokens.update(tokenize(role))

        self._all_grams: set[Gram] = set()
        left_out: set[Gram] = set()
        grams_by_id = {}
        for fragment in fragments:
            tokens, grams = _tokens_and_grams(tokenize, fragment.text)
            grams_by_id[fragment.id] = grams
            left_out |= self._all_grams & grams
            self._all_grams |= grams
            for is_role_name, run in groupby(tokens, role_tokens.__contains__):
                if is_role_name:
                    left_out.update(_grams(list(run)))
        self._fingerprints = {fragment_id: grams - left_out for fragment_id, grams in grams_by_id.items()}

    def shares(self, text: str) -> dict[str, float]:
        """Return, by fragment id, how much of its fingerprint the text has."""
        found = self._all_grams.intersection(_grams(self._tokenize(text)))
        shares = {}
        for fragment_id, fingerprint in self._fingerprints.items():
            share = ratio(len(fingerprint & found), len(fingerprint))
            shares[fragment_id] = round(share, 3)  # The reference rounds before it compares.
        return shares
