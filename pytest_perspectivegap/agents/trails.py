"""Working out how a leaked text reached a role: where it first appeared, and the agents that it passed through.

The application's variables cannot be seen. A step is known if its piece is, or holds a copy of, the piece before it.
Any other step is marked as a guess.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ..secrets.fields import secrets_to_hide
from ..secrets.redactor import REDACTOR
from .copies import passable_texts, spaced_words
from .steps import Step, passage_span
from .transcript import Piece, Transcript

Find = Callable[[str], str | None]
"""Returns the passage of a text that gives the secret away, if there is one."""

_LEAST_WORDS_OF_PROSE = 4
_MOST_ROUTES = 3
_MOST_PASSAGES = 4
_MOST_LEAKS_FOLLOWED = 20
_COVERING_SHARE = 0.8
"""A piece can be the source of a passage if it holds this share of the passage's words."""


@dataclass(frozen=True, eq=False)
class _Holder:
    """A piece, and one of its passages that hold some of the secret."""

    piece: Piece
    passage: str

    @cached_property
    def words(self) -> str:
        return spaced_words(self.piece.checked_text)

    @cached_property
    def passage_words(self) -> set[str]:
        return set(spaced_words(self.passage).split())

    @cached_property
    def copyable_texts(self) -> list[str]:
        """The texts of the piece that an application may pass on, and that hold most of the passage."""
        texts = []
        for text in passable_texts(self.piece):
            words = spaced_words(text)
            shared = self.passage_words.intersection(words.split())
            if len(shared) > len(self.passage_words) / 2:
                texts.append(words)
        return texts

    @property
    def is_prose(self) -> bool:
        return len(self.passage_words) >= _LEAST_WORDS_OF_PROSE

    @property
    def digits(self) -> list[str]:
        return re.findall(r"\d", self.passage)

    def covers(self, later: "_Holder") -> bool:
        """Say whether this piece holds all that a later one holds of the secret, and not just a name from it."""
        shared = later.passage_words & self.passage_words
        if len(shared) >= _COVERING_SHARE * len(later.passage_words):
            return True
        return spaced_words(later.passage) in self.words

    def may_be_reworded_in(self, later: "_Holder") -> bool:
        """Say whether both passages are prose, or spell the same number. A name is not the source of an id."""
        if self.is_prose and later.is_prose:
            return True
        return bool(self.digits) and self.digits == later.digits

    def is_copied_into(self, later: "_Holder") -> bool:
        return any(text in later.words for text in self.copyable_texts)

    def is_the_same_as(self, later: "_Holder") -> bool:
        return self.piece.kind == later.piece.kind and self.piece.text == later.piece.text


@dataclass(frozen=True)
class _Link:
    """A piece, and the earlier one from which it has the secret."""

    holder: _Holder
    source: _Holder | None = None
    """None where the secret first appeared."""
    guess: bool = False


def find_trail(transcript: Transcript, received: Sequence[Piece], find: Find) -> tuple[Step, ...]:
    """Return the steps by which a secret got into the `received` pieces, route by route."""
    in_order = sorted(received, key=lambda piece: piece.id)
    leaks = _holders(in_order, find)[:_MOST_LEAKS_FOLLOWED]
    if not leaks:
        return ()
    last_id = leaks[-1].piece.id
    holders = _holders(transcript.pieces[:last_id], find)

    steps = []
    for number, route in enumerate(_distinct_routes(leaks, holders), 1):
        for link in route:
            steps.append(_step(link, number))
    return tuple(steps)


def _holders(pieces: Sequence[Piece], find: Find) -> list[_Holder]:
    holders = []
    for piece in pieces:
        for passage in _passages(piece.checked_text, find):
            holders.append(_Holder(piece, passage))
    return holders


def _passages(text: str, find: Find) -> list[str]:
    """Return the first few passages of a text that hold the secret. A name and an id may have come by two routes."""
    passages: list[str] = []
    while len(passages) < _MOST_PASSAGES:
        passage = find(text)
        if not passage or passage in passages:
            break
        passages.append(passage)
        span = passage_span(text, passage)
        if span is None:
            break
        as_written = text[slice(*span)]
        text = text.replace(as_written, "\n")
    return passages


def _distinct_routes(leaks: list[_Holder], holders: list[_Holder]) -> list[list[_Link]]:
    """Return the first few routes that differ in the roles and places through which they pass."""
    leaked_ids = {leak.piece.id for leak in leaks}
    routes: dict[object, list[_Link]] = {}
    for leak in leaks:
        for last_link in _links(leak, holders):
            route = _route(last_link, holders)
            shape = []
            only_came_back = False
            for link in route:
                piece = link.holder.piece
                shape.append((piece.role, piece.channel, piece.tool))
                if link is not last_link and piece.id in leaked_ids:
                    only_came_back = True
            if not only_came_back:
                routes.setdefault(tuple(shape), route)
    # What a tool revealed says more than a name that the user's input held anyway.
    return sorted(routes.values(), key=_begins_at_a_user_message)[:_MOST_ROUTES]


def _begins_at_a_user_message(route: list[_Link]) -> bool:
    origin = route[0].holder.piece
    return origin.kind == "user" and not origin.is_probable_result


def _route(last_link: _Link, holders: list[_Holder]) -> list[_Link]:
    """Follow the likeliest links back from a leak, and return them from the origin on."""
    link = last_link
    route = [link]
    while link.source:
        link = _links(link.source, holders)[0]
        route.append(link)
    route.reverse()
    return route


def _links(holder: _Holder, holders: list[_Holder]) -> list[_Link]:
    """Return the ways in which a piece may have got the secret, the likeliest first. There is at least one."""
    piece = holder.piece
    answers = []
    received = []
    for earlier in _nearest_of_each_earlier_piece(holder, holders):
        if earlier.piece.action == "wrote":
            answers.append(earlier)
        elif earlier.piece.action == "received":
            # One part of a request is not the source of another.
            is_beside_it = piece.action == "received" and earlier.piece.request == piece.request
            if not is_beside_it:
                received.append(earlier)
    if piece.action == "wrote":
        return [_link_of_an_answer(holder, received)]
    answers.reverse()  # An application most often passes on the latest answer.
    return _links_of_a_message(holder, answers, received)


def _nearest_of_each_earlier_piece(holder: _Holder, holders: list[_Holder]) -> list[_Holder]:
    """Return, for each earlier piece, its passage that is most like this one, so that a route follows one value."""

    def shared_words(earlier: _Holder) -> int:
        return len(earlier.passage_words & holder.passage_words)

    nearest = []
    for piece_id, of_one_piece in groupby(holders, key=lambda earlier: earlier.piece.id):
        if piece_id >= holder.piece.id:
            break
        nearest.append(max(of_one_piece, key=shared_words))
    return nearest


def _link_of_an_answer(answer: _Holder, received: list[_Holder]) -> _Link:
    """A model writes from what its role received."""
    role = answer.piece.role
    own = [earlier for earlier in received if earlier.piece.role == role]
    for earlier in own:
        if earlier.covers(answer):
            return _Link(answer, earlier)
    if own:
        return _Link(answer, own[0], guess=True)
    return _Link(answer)


def _links_of_a_message(holder: _Holder, answers: list[_Holder], received: list[_Holder]) -> list[_Link]:
    copied_answers = [answer for answer in answers if answer.is_copied_into(holder)]
    for answer in copied_answers:
        if answer.piece.role == holder.piece.author:
            return [_Link(holder, answer)]

    link = _known_link(holder, copied_answers, received)
    if link is None:
        link = _guessed_link(holder, [*answers, *received])
    # An answer that held only a name is a second route, beside the one that brought the whole text.
    for answer in copied_answers:
        if answer is not link.source and not answer.covers(holder):
            return [link, _Link(holder, answer)]
    return [link]


def _known_link(holder: _Holder, copied_answers: list[_Holder], received: list[_Holder]) -> _Link | None:
    for answer in copied_answers:
        if answer.covers(holder):
            return _Link(holder, answer)
    for earlier in received:
        if earlier.is_the_same_as(holder):
            return _Link(holder, earlier)
    for earlier in received:
        if earlier.covers(holder) and earlier.is_copied_into(holder):
            return _Link(holder, earlier)
    return None


def _guessed_link(holder: _Holder, candidates: list[_Holder]) -> _Link:
    """Choose a source for a piece that copies none. If no candidate will do, the piece is the origin."""
    for candidate in candidates:
        if candidate.covers(holder):
            return _Link(holder, candidate, guess=True)
    if holder.piece.kind == "tool result":  # A tool has sources of its own.
        return _Link(holder)
    for candidate in candidates:
        if candidate.may_be_reworded_in(holder):
            return _Link(holder, candidate, guess=True)
    return _Link(holder)


def _step(link: _Link, route: int) -> Step:
    piece = link.holder.piece
    # The passage may cut a key short, where the usual redaction would miss it.
    keys = secrets_to_hide(piece.text)
    passage = REDACTOR.quotation(link.holder.passage, keys)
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
        guess=link.guess,
        route=route,
    )
