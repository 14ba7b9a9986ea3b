"""Working out how a leaked text reached a role: where it first appeared, and the agents that it passed through.

The application's variables cannot be seen. A step is known if its piece is, or holds a copy of, the piece before it.
Any other step is marked as a guess.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..secrets.redactor import REDACTOR
from .copies import passable_texts, words_of
from .steps import Step
from .transcript import Piece, Transcript

Find = Callable[[str], str | None]
"""Returns the passage of a text that gives the secret away, if there is one."""

_MOST_ROUTES = 3
_MOST_LEAKS_FOLLOWED = 10
_COVERING_SHARE = 0.8
"""A piece can be the source of a passage if it holds this share of the passage's words."""


@dataclass(frozen=True, eq=False)
class _Holder:
    """A piece that holds some of the secret."""

    piece: Piece
    passage: str

    @cached_property
    def words(self) -> str:
        return _spaced_words(self.piece.checked_text)

    @cached_property
    def passage_words(self) -> set[str]:
        return set(_spaced_words(self.passage).split())

    @cached_property
    def copyable_texts(self) -> list[str]:
        """The texts of the piece that an application may pass on, and that hold some of the passage."""
        texts = [_spaced_words(text) for text in passable_texts(self.piece)]
        return [
            text for text in texts if len(self.passage_words.intersection(text.split())) * 2 > len(self.passage_words)
        ]

    def covers(self, later: "_Holder") -> bool:
        """Say whether this piece holds all that a later one holds of the secret, and not just a name from it."""
        shared = later.passage_words & self.passage_words
        return len(shared) >= _COVERING_SHARE * len(later.passage_words) or _spaced_words(later.passage) in self.words

    def is_copied_into(self, later: "_Holder") -> bool:
        return any(text in later.words for text in self.copyable_texts)


@dataclass(frozen=True)
class _Link:
    """The piece from which a later one has the secret."""

    source: _Holder
    guess: bool = False


def find_trail(transcript: Transcript, received: Sequence[Piece], find: Find) -> tuple[Step, ...]:
    """Return the steps by which a secret got into the `received` pieces, route by route."""
    leaks = _holders(sorted(received, key=lambda piece: piece.id), find)[:_MOST_LEAKS_FOLLOWED]
    if not leaks:
        return ()
    holders = _holders(transcript.pieces[: leaks[-1].piece.id], find)
    leaked_ids = {leak.piece.id for leak in leaks}

    routes: dict[object, list[tuple[_Holder, bool]]] = {}
    for leak in leaks:
        links: Sequence[_Link | None] = _links(leak, holders)
        for link in links or [None]:
            route = _route(leak, link, holders)
            if any(holder.piece.id in leaked_ids for holder, _ in route[:-1]):
                continue  # It only came back to a role that had it already.
            shape = tuple((holder.piece.role, holder.piece.channel, holder.piece.tool) for holder, _ in route)
            routes.setdefault(shape, route)

    steps = []
    for number, route in enumerate(list(routes.values())[:_MOST_ROUTES], 1):
        for holder, guess in route:
            steps.append(_step(holder, guess, number))
    return tuple(steps)


def _holders(pieces: Sequence[Piece], find: Find) -> list[_Holder]:
    holders = []
    for piece in pieces:
        passage = find(piece.checked_text)
        if passage:
            holders.append(_Holder(piece, passage))
    return holders


def _route(leak: _Holder, link: _Link | None, holders: list[_Holder]) -> list[tuple[_Holder, bool]]:
    """Follow the links back from a leak. Return each holder from the origin on, and whether its step is a guess."""
    route = []
    holder = leak
    while link:
        route.append((holder, link.guess))
        holder = link.source
        link = next(iter(_links(holder, holders)), None)
    route.append((holder, False))
    return route[::-1]


def _links(holder: _Holder, holders: list[_Holder]) -> list[_Link]:
    """Return the earlier pieces from which a piece has the secret, the likeliest first. None makes it the origin."""
    piece = holder.piece
    earlier = [other for other in holders if other.piece.id < piece.id]
    if piece.action == "wrote":
        return _links_of_an_answer(holder, earlier)

    # The other pieces of the same request, and the requests to hosts, are no source of anything.
    written = [other for other in reversed(earlier) if other.piece.action == "wrote"]
    received = [other for other in earlier if other.piece.action == "received" and not _in_one_request(other, holder)]
    if piece.author:
        by_author = [other for other in written if other.piece.role == piece.author and other.is_copied_into(holder)]
        if by_author:
            return [_Link(by_author[0])]
    same = [other for other in received if other.piece.text == piece.text and other.piece.kind == piece.kind]
    copied_answers = [other for other in written if other.is_copied_into(holder)]
    if same and not copied_answers:
        return [_Link(same[0])]

    known = [other for other in copied_answers if other.covers(holder)]
    known += [other for other in received if other.covers(holder) and other.is_copied_into(holder)]
    links = [_Link(known[0])] if known else _guess(holder, written, received)
    # An answer that held only a name is a second route beside the one that brought the whole text.
    partial = [other for other in copied_answers if not other.covers(holder)]
    if partial and links and links[0].source is not partial[0]:
        links.append(_Link(partial[0]))
    return links


def _links_of_an_answer(answer: _Holder, earlier: list[_Holder]) -> list[_Link]:
    """A model writes from what its role received."""
    own = [other for other in earlier if other.piece.action == "received" and other.piece.role == answer.piece.role]
    covering = [other for other in own if other.covers(answer)]
    if covering:
        return [_Link(covering[0])]
    if own:
        return [_Link(own[0], guess=True)]
    return []


def _guess(holder: _Holder, written: list[_Holder], received: list[_Holder]) -> list[_Link]:
    """Choose a source for a piece that copies none: the last answer that holds as much, or else the first piece."""
    candidates = [*written, *received]
    covering = [other for other in candidates if other.covers(holder)]
    # The same value may be spelled in another way. But a name cannot be the source of a whole passage.
    as_long = [other for other in candidates if len(other.passage_words) * 2 >= len(holder.passage_words)]
    sources = covering or as_long
    if not sources:
        return []
    return [_Link(sources[0], guess=True)]


def _in_one_request(one: _Holder, other: _Holder) -> bool:
    return other.piece.action == "received" and one.piece.request == other.piece.request


def _step(holder: _Holder, guess: bool, route: int) -> Step:
    piece = holder.piece
    # The passage may cut a key short, where the usual redaction would miss it.
    passage = REDACTOR.quotation(holder.passage, REDACTOR.secrets_in(piece.text))
    return Step(
        piece=piece.id,
        action=piece.action,
        role=piece.role,
        request=piece.request,
        channel=piece.channel,
        kind=piece.kind,
        tool=piece.tool,
        author=piece.author,
        passage=passage,
        guess=guess,
        route=route,
    )


def _spaced_words(text: str) -> str:
    """Return a text's words in lower case, with a space on both sides of each, so that `in` matches whole words."""
    return f" {' '.join(words_of(text)).casefold()} "
