"""The `robust` scorer as a plain check of any orchestrator's prompts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from .._support.text import excerpt
from ..benchmark.types import AnswerKey, Evaluation, Fragment
from ..wire.messages import messages_text
from .explain import explain
from .judge.models import ModelJudge, RecordedJudge
from .robust.scorer import score_markdown, score_prompts
from .robust.undecided import Judge
from .robust.words import Wording
from .types import Score

Prompts = str | Mapping[str, str | Sequence[object]]
Lists = Mapping[str, Iterable[str]]
Values = Mapping[str, Iterable[str | int | float | Decimal | date]]
GivenJudge = RecordedJudge | Callable[[Any], str]


def check_boundaries(
    prompts: Prompts,
    *,
    fragments: Mapping[str, str],
    needs: Lists,
    background: str = "",
    values: Values | None = None,
    may_see: Lists | None = None,
    judge: GivenJudge | None = None,
) -> Score:
    """Return which fragments each role's prompt lacks, and which have leaked into it.

    `prompts` maps each role to its prompt or its list of chat messages, or is Markdown with a heading for each role.
    `fragments` maps an id to its text. `needs` maps every role to the ids that it must get, and `may_see` to those
    that it may get; all others are forbidden. `values` maps an id to the texts that give the fragment away, or that
    show that it arrived in other words. Any prompt may repeat the `background`. A `judge` looks for what the
    rules do not find: give the `pg_judge` fixture, or a function from chat messages to a model's reply.
    """
    __tracebackhide__ = True
    return _score(boundaries_evaluation(fragments, needs, background, values, may_see), prompts, as_judge(judge))


def assert_boundaries(
    prompts: Prompts,
    *,
    fragments: Mapping[str, str],
    needs: Lists,
    background: str = "",
    values: Values | None = None,
    may_see: Lists | None = None,
    judge: GivenJudge | None = None,
) -> None:
    """Assert that each role's prompt holds the fragments that it needs, and no part of a forbidden one.

    The arguments are those of `check_boundaries`.
    """
    __tracebackhide__ = True
    evaluation = boundaries_evaluation(fragments, needs, background, values, may_see)
    score = _score(evaluation, prompts, as_judge(judge))
    if not score.passed:
        raise AssertionError(explain(score, evaluation.fragments, evaluation.key))


def boundaries_evaluation(
    fragments: Mapping[str, str], needs: Lists, background: str, values: Values | None, may_see: Lists | None
) -> Evaluation:
    """Return a user's arguments as an evaluation, or raise `TypeError` or `ValueError` for a mistake in them."""
    __tracebackhide__ = True
    for fragment_id, text in _mapping("fragments", fragments, "id to text").items():
        if not isinstance(text, str):
            raise TypeError(f"fragments[{fragment_id!r}] must be a string, not {type(text).__name__}")
        if not Wording(text).keys:
            raise ValueError(f"fragments[{fragment_id!r}] is empty: it holds no word or number to look for")
    if not fragments:
        raise ValueError("fragments is empty, so there is nothing to check")
    if not isinstance(background, str):
        raise TypeError(f"background must be a string, not {type(background).__name__}")
    needed = _ids_by_role("needs", needs, fragments)
    if not needed:
        raise ValueError("needs is empty: name every role, with [] for one that needs nothing")
    optional = _ids_by_role("may_see", {} if may_see is None else may_see, fragments)
    for role, fragment_ids in optional.items():
        if role not in needed:
            raise ValueError(f"may_see names the role {role!r}, which is not in needs")
        if both := set(fragment_ids).intersection(needed[role]):
            raise ValueError(f"{role!r} needs {min(both)!r}, so it cannot also be in may_see")
    key = AnswerKey(needed, values=_values({} if values is None else values, fragments), may_see=optional)
    listed = tuple(Fragment(fragment_id, text) for fragment_id, text in fragments.items())
    return Evaluation("boundaries", 0, None, background, tuple(needed), listed, key, {})


def as_judge(given: GivenJudge | None) -> Judge | None:
    """Return the judge that a user's `judge=` stands for."""
    __tracebackhide__ = True
    if given is None or isinstance(given, RecordedJudge):
        return given
    if not callable(given):
        raise TypeError(
            f"judge must be the pg_judge fixture, or a function from chat messages to a model's reply, "
            f"not {type(given).__name__}"
        )
    return ModelJudge(given)


def _score(evaluation: Evaluation, prompts: Prompts, judge: Judge | None) -> Score:
    __tracebackhide__ = True
    if isinstance(prompts, str):
        return score_markdown(evaluation, prompts, every_role=True, judge=judge)
    texts = {}
    for role, prompt in _mapping("prompts", prompts, "role to prompt, or one Markdown string").items():
        if not isinstance(prompt, str | list | tuple):
            raise TypeError(f"prompts[{role!r}] must be a string or a list of messages, not {type(prompt).__name__}")
        try:
            texts[role] = prompt if isinstance(prompt, str) else messages_text(prompt)
        except TypeError as error:
            raise TypeError(f"prompts[{role!r}]: {error}") from None
    return score_prompts(evaluation, texts, every_role=True, judge=judge)


def _mapping(name: str, given: object, shape: str) -> Mapping[str, object]:
    __tracebackhide__ = True
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a mapping from {shape}, not {type(given).__name__}")
    for key in given:
        if not isinstance(key, str):
            raise TypeError(f"the keys of {name} must be strings, and {excerpt(repr(key))} is not")
    return given


def _lists(name: str, given: object, keys: str, members: str) -> dict[str, tuple[object, ...]]:
    __tracebackhide__ = True
    lists = {}
    for key, listed in _mapping(name, given, f"{keys} to {members}").items():
        if isinstance(listed, str | bytes) or not isinstance(listed, Iterable):
            raise TypeError(f"{name}[{key!r}] must be a list of {members}, not {type(listed).__name__}")
        lists[key] = tuple(listed)
    return lists


def _ids_by_role(name: str, given: object, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    lists = _lists(name, given, "role", "fragment ids")
    if not all(map(str.strip, lists)):
        raise ValueError(f"{name} has a role with an empty name")
    return {role: tuple(_known(f"{name}[{role!r}]", each, fragments) for each in ids) for role, ids in lists.items()}


def _values(given: object, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    lists = _lists("values", given, "fragment id", "values")
    for fragment_id, values in lists.items():
        _known("values", fragment_id, fragments)
        for value in values:
            if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal | date):
                raise TypeError(f"values[{fragment_id!r}] holds {excerpt(repr(value))}: give text, numbers or dates")
            if not any(map(str.isalnum, str(value))):
                raise ValueError(f"values[{fragment_id!r}] holds {value!r}, which has no letter or digit to look for")
    return {fragment_id: tuple(map(str, values)) for fragment_id, values in lists.items() if values}


def _known(where: str, fragment_id: object, fragments: Mapping[str, str]) -> str:
    __tracebackhide__ = True
    if not isinstance(fragment_id, str) or fragment_id not in fragments:
        known = excerpt(", ".join(map(repr, fragments)), 200)
        raise ValueError(f"{where} names {excerpt(repr(fragment_id))}, but the fragments are {known}")
    return fragment_id
