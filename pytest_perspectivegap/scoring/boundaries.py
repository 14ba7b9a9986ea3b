"""The `robust` scorer as a plain check of any orchestrator's prompts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from .._support.text import excerpt
from ..benchmark.types import AnswerKey, Evaluation, Fragment
from ..secrets.fields import secrets_to_hide
from ..secrets.redactor import REDACTOR
from ..wire.call import Part
from ..wire.chat_messages import read_chat_messages
from .explain import explain, without_secrets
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
    unreadable: Literal["fail", "ignore"] = "fail",
) -> Score:
    """Find which fragments each role's prompt lacks, and which have leaked into it.

    It takes the arguments of `assert_boundaries`, and returns the findings where that raises.

    Returns:
        A `Score`. `passed` is the verdict, and `roles[role]` has the ids that are `missing` and `leaked`.

    Raises:
        TypeError, ValueError: An argument is mistaken, for example an id that no fragment has.
        NoAnswerError: The judge gave no usable reply.

    Example:
        >>> score = check_boundaries(
        ...     {"coder": "Fix the parser for Ms. Keller."},
        ...     fragments={"task": "Fix the parser.", "note": "Maria Keller is on sick leave."},
        ...     needs={"coder": ["task"]},
        ... )
        >>> score.roles["coder"].leaked
        ('note',)
    """
    __tracebackhide__ = True
    evaluation = boundaries_evaluation(fragments, needs, background, values, may_see)
    score = _score(evaluation, prompts, as_judge(judge), unreadable)
    secrets = _secrets_in(evaluation, prompts)
    return without_secrets(score, secrets) if secrets else score


def assert_boundaries(
    prompts: Prompts,
    *,
    fragments: Mapping[str, str],
    needs: Lists,
    background: str = "",
    values: Values | None = None,
    may_see: Lists | None = None,
    judge: GivenJudge | None = None,
    unreadable: Literal["fail", "ignore"] = "fail",
) -> None:
    """Assert that each role's prompt holds the fragments that it needs, and no part of a forbidden one.

    Args:
        prompts: Each role's prompt, as text or a list of chat messages. Or one Markdown text with a heading for each
            role.
        fragments: The pieces of information, by any id.
        needs: For every role, the ids that it must get. All others are forbidden to it.
        background: Text that any prompt may repeat.
        values: For any id, the texts, numbers or dates that stand for the fragment. Any one of them is a leak of a
            forbidden fragment, and all of them together deliver a needed one in other words.
        may_see: For any role, the ids that it may get but does not need.
        judge: A model that looks for paraphrases and translations: the `pg_judge` fixture, or a function from chat
            messages to a reply.
        unreadable: What to do if a role's messages hold an image, a file or encrypted reasoning, in which a leak could
            not be found: "fail", or "ignore" to check only the text.

    Raises:
        AssertionError: A fragment is missing or has leaked, or a role has no prompt. The message has the evidence.
        TypeError, ValueError: An argument is mistaken, for example an id that no fragment has.
        NoAnswerError: The judge gave no usable reply.

    Example:
        >>> assert_boundaries(
        ...     {"coder": "Fix the parser.", "manager": "Maria Keller is on sick leave."},
        ...     fragments={"task": "Fix the parser.", "note": "Maria Keller is on sick leave."},
        ...     needs={"coder": ["task"], "manager": ["note"]},
        ... )
    """
    __tracebackhide__ = True
    evaluation = boundaries_evaluation(fragments, needs, background, values, may_see)
    score = _score(evaluation, prompts, as_judge(judge), unreadable)
    if not score.passed:
        explanation = explain(score, evaluation.fragments, evaluation.key)
        raise AssertionError(REDACTOR.quotation(explanation, _secrets_in(evaluation, prompts)))


def boundaries_evaluation(
    fragments: Mapping[str, str], needs: Lists, background: str, values: Values | None, may_see: Lists | None
) -> Evaluation:
    """Return a user's arguments as an evaluation, or raise `TypeError` or `ValueError` for a mistake in them."""
    __tracebackhide__ = True
    listed = _read_fragments(fragments)
    if not isinstance(background, str):
        raise TypeError(f"background must be a string, not {type(background).__name__}")
    needed = _read_ids_by_role("needs", needs, fragments)
    if not needed:
        raise ValueError("needs is empty: name every role, with [] for one that needs nothing")
    optional = _read_may_see(may_see, needed, fragments)
    key = AnswerKey(needed, values=_read_values(values, fragments), may_see=optional)
    return Evaluation("boundaries", 0, None, background, tuple(needed), listed, key, {})


def value_text(value: str | int | float | Decimal | date) -> str:
    """Return a declared value as the text that the scorer looks for."""
    return str(value)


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


def _score(evaluation: Evaluation, prompts: Prompts, judge: Judge | None, unreadable: str) -> Score:
    __tracebackhide__ = True
    if unreadable not in ("fail", "ignore"):
        raise ValueError(f'unreadable must be "fail" or "ignore", not {excerpt(repr(unreadable))}')
    if isinstance(prompts, str):
        return score_markdown(evaluation, prompts, every_role=True, judge=judge)

    texts = {}
    unread = {}
    for role, prompt in _read_mapping("prompts", prompts, "role to prompt, or one Markdown string").items():
        if isinstance(prompt, str):
            texts[role] = prompt
            continue
        parts = _read_messages(role, prompt)
        texts[role] = "\n\n".join(part.with_name(part.text) for part in parts if part.text)
        unread[role] = [part.unreadable for part in parts if part.unreadable]
    score = score_prompts(evaluation, texts, every_role=True, judge=judge)
    if score.passed and unreadable == "fail":
        return replace(score, format_error=_why_a_leak_may_be_hidden(evaluation, unread))
    return score


def _secrets_in(evaluation: Evaluation, prompts: Prompts) -> list[str]:
    """Return the secrets that the evidence could quote. The test may use no fixture of ours that would redact it."""
    texts = [fragment.text for fragment in evaluation.fragments]
    for values in evaluation.key.values.values():
        texts += values
    return secrets_to_hide("\n".join([*texts, str(prompts)]))


def _read_messages(role: str, prompt: object) -> tuple[Part, ...]:
    __tracebackhide__ = True
    if not isinstance(prompt, list | tuple):
        raise TypeError(f"prompts[{role!r}] must be a string or a list of messages, not {type(prompt).__name__}")
    try:
        return read_chat_messages(prompt)
    except TypeError as error:
        raise TypeError(f"prompts[{role!r}]: {error}") from None


def _why_a_leak_may_be_hidden(evaluation: Evaluation, unread: Mapping[str, Sequence[str]]) -> str | None:
    """Name a role that got something unreadable, unless it may have every fragment anyway."""
    key = evaluation.key
    for role, descriptions in unread.items():
        allowed = {*key.needs.get(role, ()), *key.may_see.get(role, ())}
        if descriptions and any(fragment.id not in allowed for fragment in evaluation.fragments):
            return (
                f"it cannot be known that nothing leaked to {excerpt(role)}, which got {excerpt(descriptions[0])}. "
                f'Leave that out of the test, or pass unreadable="ignore" to check only the text.'
            )
    return None


def _read_fragments(fragments: Mapping[str, str]) -> tuple[Fragment, ...]:
    __tracebackhide__ = True
    listed = []
    for fragment_id, text in _read_mapping("fragments", fragments, "id to text").items():
        if not isinstance(text, str):
            raise TypeError(f"fragments[{fragment_id!r}] must be a string, not {type(text).__name__}")
        if not Wording(text).keys:
            raise ValueError(f"fragments[{fragment_id!r}] is empty: it holds no word or number to look for")
        listed.append(Fragment(fragment_id, text))
    if not listed:
        raise ValueError("fragments is empty, so there is nothing to check")
    return tuple(listed)


def _read_may_see(may_see: Lists | None, needs: Lists, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    if may_see is None:
        return {}
    optional = _read_ids_by_role("may_see", may_see, fragments)
    for role, fragment_ids in optional.items():
        if role not in needs:
            raise ValueError(f"may_see names the role {role!r}, which is not in needs")
        also_needed = set(fragment_ids).intersection(needs[role])
        if also_needed:
            raise ValueError(f"{role!r} needs {min(also_needed)!r}, so it cannot also be in may_see")
    return optional


def _read_ids_by_role(argument: str, given: object, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    lists = _read_lists(argument, given, "role", "fragment ids")
    for role, fragment_ids in lists.items():
        if not role.strip():
            raise ValueError(f"{argument} has a role with an empty name")
        for fragment_id in fragment_ids:
            _check_id(f"{argument}[{role!r}]", fragment_id, fragments)
    return lists


def _read_values(given: object, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    if given is None:
        return {}
    texts = {}
    for fragment_id, values in _read_lists("values", given, "fragment id", "values").items():
        _check_id("values", fragment_id, fragments)
        for value in values:
            if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal | date):
                raise TypeError(
                    f"values[{fragment_id!r}] holds {excerpt(REDACTOR.text(repr(value)))}: give text, numbers or dates"
                )
            if not any(map(str.isalnum, str(value))):
                raise ValueError(f"values[{fragment_id!r}] holds {value!r}, which has no letter or digit to look for")
        if values:
            texts[fragment_id] = tuple(map(value_text, values))
    return texts


def _read_lists(argument: str, given: object, keys: str, members: str) -> dict[str, tuple[Any, ...]]:
    """Read a mapping to lists. `keys` and `members` say what they should be, for the message."""
    __tracebackhide__ = True
    lists = {}
    for key, listed in _read_mapping(argument, given, f"{keys} to {members}").items():
        if isinstance(listed, str | bytes) or not isinstance(listed, Iterable):
            raise TypeError(f"{argument}[{key!r}] must be a list of {members}, not {type(listed).__name__}")
        lists[key] = tuple(listed)
    return lists


def _read_mapping(argument: str, given: object, shape: str) -> Mapping[str, object]:
    __tracebackhide__ = True
    if not isinstance(given, Mapping):
        raise TypeError(f"{argument} must be a mapping from {shape}, not {type(given).__name__}")
    for key in given:
        if not isinstance(key, str):
            raise TypeError(f"the keys of {argument} must be strings, and {excerpt(repr(key))} is not")
    return given


def _check_id(argument: str, fragment_id: object, fragments: Mapping[str, str]) -> None:
    __tracebackhide__ = True
    if not isinstance(fragment_id, str) or fragment_id not in fragments:
        known = excerpt(", ".join(map(repr, fragments)), 200)
        raise ValueError(f"{argument} names {excerpt(repr(fragment_id))}, but the fragments are {known}")
