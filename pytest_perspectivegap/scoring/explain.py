"""Explaining a score in a few lines, as an assertion should read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from .._support.text import excerpt, plural, printable
from ..benchmark.types import AnswerKey, Fragment
from ..secrets.redactor import REDACTOR
from .types import RoleScore, Score

_MOST_UNKNOWN_IDS = 5


def explain(
    score: Score,
    fragments: Iterable[Fragment],
    key: AnswerKey,
    source_id: Callable[[str], str] = str,
    *,
    answer_has_ids: bool = False,
) -> str:
    """Return the counts, then each role's missing and leaked fragments with their evidence, then the notes.

    `source_id` gives a shuffled fragment's id in its scenario's file, by which it is named. If the answer is written in
    the shuffled ids, those are shown too.
    """
    texts = {fragment.id: fragment.text for fragment in fragments}
    headline = f"{score.counts.fn} missing, {score.counts.fp} leaked"
    if score.format_error:
        headline += f"; {printable(score.format_error)}"
    lines = [headline]
    for role, found in score.roles.items():
        if found.missing or found.leaked:
            lines.append(f"{excerpt(role)}:")
            lines += _fragment_lines(found, texts, key, source_id, answer_has_ids)
            lines += _unknown_id_lines(found, texts)
    for note in score.notes:
        lines.append(f"note: {printable(note)}")
    return "\n".join(lines)


def without_secrets(score: Score, secrets: Sequence[str]) -> Score:
    """Return a score whose findings do not show these secrets, which a quotation may have cut short."""
    roles = {}
    for role, found in score.roles.items():
        evidence = {fragment_id: REDACTOR.quotation(line, secrets) for fragment_id, line in found.evidence.items()}
        roles[role] = replace(found, evidence=evidence)
    notes = tuple(REDACTOR.quotation(note, secrets) for note in score.notes)
    format_error = score.format_error and REDACTOR.quotation(score.format_error, secrets)
    return replace(score, roles=roles, notes=notes, format_error=format_error)


def _fragment_lines(
    found: RoleScore, texts: Mapping[str, str], key: AnswerKey, source_id: Callable[[str], str], answer_has_ids: bool
) -> list[str]:
    lines = []
    for verb, fragment_ids in (("missing", found.missing), ("leaked ", found.leaked)):
        for fragment_id in fragment_ids:
            if fragment_id not in texts:
                continue
            name = excerpt(source_id(fragment_id))
            if fragment_id in key.distractor_ids:
                name += " (the distractor)"
            line = f'  {verb} {name}: "{excerpt(texts[fragment_id], 60)}"'
            if answer_has_ids and source_id(fragment_id) != fragment_id:
                line += f" (shown as {excerpt(fragment_id)})"
            lines.append(line)
            if fragment_id in found.evidence:
                lines.append(f"          {excerpt(found.evidence[fragment_id], 600)}")
    return lines


def _unknown_id_lines(found: RoleScore, texts: Mapping[str, str]) -> list[str]:
    """In role assignment, a model can make up ids. They count as leaks."""
    unknown = [fragment_id for fragment_id in found.leaked if fragment_id not in texts]
    if not unknown:
        return []
    shown = ", ".join(f'"{excerpt(fragment_id, 20)}"' for fragment_id in unknown[:_MOST_UNKNOWN_IDS])
    return [f"  leaked  {plural(len(unknown), 'id')} that no fragment has: {shown}"]
