"""Reading scenario files and distractor files."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._support.text import excerpt, printable
from ..errors import InputError
from .declarations import KEYS as DECLARATIONS, fragment_ids, mentions_fragment, read_declarations
from .front_matter import Document, Entry, is_null, read_document
from .scenario_sections import BACKGROUND, read_sections, section_name
from .types import Fragment, Scenario

SCHEMA_VERSION = 2
"""Version 2 reserves `never_leak`, `values` and `may_see`. Release 0.1.0 refuses it, where it would ignore them."""
MAX_ROLES = 50
MAX_NAME_LENGTH = 100
SUFFIXES = (".md", ".markdown")

_NEEDS = "reference_need_sets"
_KEYS = ("schema_version", "scenario_id", "topology", "roles", _NEEDS, "reasons", *DECLARATIONS)


@dataclass(frozen=True)
class ScenarioFile:
    path: Path
    scenario: Scenario
    lines: Mapping[str, int]
    """Where `scenario_id`, `roles`, `background` and each fragment start, and lines such as `values.f3`."""
    reasons: Mapping[str, str]


def read_scenarios(path: Path) -> list[Scenario]:
    """The scenarios of one file or folder, in id order."""
    files, problems = survey(path)
    if problems:
        raise InputError("\n".join(problems))
    return [file.scenario for file in files]


def survey(path: Path) -> tuple[list[ScenarioFile], list[str]]:
    """The files in id order, and every problem. A faulty file comes with its sound parts, to be checked further."""
    files: list[ScenarioFile] = []
    problems: list[str] = []
    owners: dict[str, Path] = {}
    try:
        paths = _markdown_files(path, "scenario") if path.is_dir() else [path]
    except InputError as error:
        return [], [str(error)]
    for file_path in paths:
        try:
            document = read_document(file_path)
        except InputError as error:
            problems.append(printable(str(error)))
            continue
        if file := _scenario(document, owners):
            files.append(file)
        problems += document.problems
    return sorted(files, key=lambda file: file.scenario.id), problems


def read_distractors(folder: Path) -> list[Fragment]:
    """A pool of distractors, in id order."""
    distractors: list[Fragment] = []
    problems: list[str] = []
    owners: dict[str, Path] = {}
    for path in _markdown_files(folder, "distractor"):
        try:
            document = read_document(path)
        except InputError as error:
            problems.append(printable(str(error)))
            continue
        line, distractor_id = _id(document, document.fields() or {}, "id")
        _claim(document, line, distractor_id, owners)
        if not (text := "\n".join(document.lines[document.body_start :]).strip()):
            document.report(max(document.body_start, 1), "the distractor has no text")
        distractors.append(Fragment(distractor_id, text))
        problems += document.problems
    if problems:
        raise InputError("\n".join(problems))
    return sorted(distractors, key=lambda distractor: distractor.id)


def name_problem(name: str) -> str | None:
    """Why this cannot be a scenario id or a topology. Both appear in `-k` and in comma-separated options."""
    if len(name) > MAX_NAME_LENGTH:
        return f"is longer than {MAX_NAME_LENGTH} characters"
    if not all(character in "_-." or unicodedata.category(character)[0] in "LMN" for character in name):
        return "may hold only letters, digits, `_`, `-` and `.`"
    if not name or name[0] in "-.":
        return "must start with a letter, a digit or `_`"
    if "__seed_" in name:
        return "must not hold `__seed_`, which joins an id to its seed"
    return None


def _markdown_files(folder: Path, kind: str) -> list[Path]:
    try:
        paths = sorted(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in SUFFIXES
            and path.stem.lower() != "readme"
            and not path.name.startswith(".")
            and not path.is_dir()
        )
    except OSError as error:
        raise InputError(printable(f"{folder}: cannot be read as a folder of {kind}s: {error.strerror}")) from None
    if not paths:
        raise InputError(printable(f"{folder}: holds no {kind} files (*.md)"))
    return paths


def _scenario(document: Document, owners: dict[str, Path]) -> ScenarioFile | None:
    if not document.body_start:
        if not document.found:
            document.report(1, f"no front matter: start with `roles` and `{_NEEDS}` between two `---` lines")
        return None
    fields = document.fields()
    if fields is None:
        read_sections(document, ())
        return None
    if not _has_our_version(document, fields):
        return None
    own = _own_keys(fields)
    notes = tuple(
        printable(
            f"{document.path}:{entry.line}: note: `{excerpt(key)}` names no fragment id, so it is ignored as a key of "
            f"your own. If it is meant as a declaration, give ids such as f1, and write `schema_version: 2`"
        )
        for key, entry in own.items()
        if entry.value.value
    )
    fields = {key: entry for key, entry in fields.items() if key not in own}
    _check_keys(document, fields)

    id_line, scenario_id = _id(document, fields, "scenario_id")
    if problem := name_problem(scenario_id):
        source = "" if "scenario_id" in fields else ", taken from the file's name,"
        document.report(id_line, f"the scenario id `{excerpt(scenario_id)}`{source} {problem}")
    _claim(document, id_line, scenario_id, owners)
    topology = _topology(document, fields)
    roles = _roles(document, fields)
    needs = _needs(document, fields, roles)
    reasons = _reasons(document, fields)
    declared = read_declarations(document, fields, needs)

    mentions = [(line, name) for needed in needs.values() for name, line in needed.items()]
    mentions += [(line, name) for name, (line, _) in reasons.items()]
    mentions += declared.mentions()
    sections, hidden = read_sections(document, {name for _, name in mentions})
    defined = sections.keys() | hidden
    if BACKGROUND not in defined:
        document.report(document.body_start, "no `# background` section follows the front matter")
    if not defined - {BACKGROUND}:
        document.report(document.body_start, "no fragment follows the front matter: start one with `# f1: label`")
    for line, name in mentions:
        if name == BACKGROUND or name not in defined:
            document.report(line, f"unknown fragment `{excerpt(name)}`: fragments are the `# f<number>` sections")

    texts = {name: section.text for name, section in sections.items() if section.text}
    background = texts.pop(BACKGROUND, "")
    key = {role: tuple(name for name in needs[role] if name in texts) for role in roles if role in needs}
    if document.found and not any(key.values()):
        return None
    fragments = tuple(Fragment(name, text) for name, text in texts.items())
    may_see = {role: tuple(name for name in declared.may_see.get(role, ()) if name in texts) for role in key}
    scenario = Scenario(
        scenario_id,
        background,
        tuple(key),
        fragments,
        key,
        topology,
        never_leak=tuple(name for name in declared.never_leak if name in texts),
        values={name: values for name, (_, values) in declared.values.items() if values and name in texts},
        may_see={role: optional for role, optional in may_see.items() if optional},
        labels={name: sections[name].label for name in texts if sections[name].label},
        notes=notes,
    )
    lines = {"scenario_id": id_line, "roles": fields["roles"].line} | {name: at.line for name, at in sections.items()}
    lines |= {f"never_leak.{name}": line for name, line in declared.never_leak.items()}
    lines |= {f"values.{name}": line for name, (line, _) in declared.values.items()}
    return ScenarioFile(document.path, scenario, lines, {name: text for name, (_, text) in reasons.items()})


def _has_our_version(document: Document, fields: Mapping[str, Entry]) -> bool:
    """A file of another version is judged no further, since its rules are unknown."""
    entry = fields.get("schema_version")
    version = entry and document.text(entry, "`schema_version`")
    if not entry or not version or version.removesuffix(".0") in map(str, range(1, SCHEMA_VERSION + 1)):
        return True
    if re.fullmatch(r"[1-9][0-9]*(\.[0-9]+)?", version):
        cause = f"is newer than this release reads ({SCHEMA_VERSION}): upgrade pytest-perspectivegap"
    else:
        cause = f"is not a known version: write {SCHEMA_VERSION}"
    document.report(entry.line, f"`schema_version: {excerpt(version)}` {cause}")
    return False


def _own_keys(fields: Mapping[str, Entry]) -> dict[str, Entry]:
    """Version 1 left the declarations' names, and those like them, to the author. A declaration names a fragment."""
    version = fields.get("schema_version")
    if version and str(version.value.value).strip().removesuffix(".0") != "1":
        return {}
    return {key: entry for key, entry in fields.items() if _like(key, DECLARATIONS) and not mentions_fragment(entry)}


def _like(key: str, ours: Sequence[str]) -> list[str]:
    return difflib.get_close_matches(key.lower()[:100], ours, 1, 0.82)


def _check_keys(document: Document, fields: Mapping[str, Entry]) -> None:
    """Keys of the author's own are welcome, unless they look like one of ours that is absent."""
    absent = [key for key in _KEYS if key not in fields]
    for key, entry in fields.items():
        if key not in _KEYS and (close := _like(key, absent)):
            if close == ["values"] and not mentions_fragment(entry):
                continue  # Such as `value: high`, which is the author's own.
            document.report(entry.line, f"unknown key `{excerpt(key)}`; did you mean `{close[0]}`?")
            absent.remove(close[0])
    for key in ("roles", _NEEDS):
        if key in absent:
            document.report(document.front_start, f"the front matter has no `{key}`")


def _id(document: Document, fields: Mapping[str, Entry], key: str) -> tuple[int, str]:
    entry = fields.get(key)
    typed = entry and document.text(entry, f"`{key}`")
    # Some file systems decompose accents, and the id must be the same on every machine.
    return entry.line if entry else 1, unicodedata.normalize("NFC", typed or document.path.stem)


def _claim(document: Document, line: int, name: str, owners: dict[str, Path]) -> None:
    if (owner := owners.setdefault(name.casefold(), document.path)) != document.path:
        document.report(line, f"the id `{excerpt(name)}` is already used by {owner}; ids must differ by more than case")


def _topology(document: Document, fields: Mapping[str, Entry]) -> str | None:
    entry = fields.get("topology")
    if not entry or is_null(entry):
        return None
    topology = document.text(entry, "`topology`")
    if topology and (problem := name_problem(topology)):
        document.report(entry.line, f"the topology `{excerpt(topology)}` {problem}")
    return topology


def _roles(document: Document, fields: Mapping[str, Entry]) -> list[str]:
    entry = fields.get("roles")
    if not entry or (listed := document.names(entry, "`roles`")) is None:
        return []
    if not 0 < len(listed) <= MAX_ROLES:
        document.report(entry.line, f"`roles` lists {len(listed)}, and must list from 1 to {MAX_ROLES}")
        return []
    seen = set()
    for line, role in listed:
        if len(role) > MAX_NAME_LENGTH or "\n" in role or printable(role) != role:
            document.report(line, f"the role `{excerpt(role)}` must be one line of up to {MAX_NAME_LENGTH} characters")
        elif role.casefold() in seen:
            document.report(line, f"the role `{role}` is listed twice; roles must differ by more than case")
        seen.add(role.casefold())
    return [role for _, role in listed]


def _needs(document: Document, fields: Mapping[str, Entry], roles: list[str]) -> dict[str, dict[str, int]]:
    """For each role, its fragment ids and their lines."""
    entry = fields.get(_NEEDS)
    if not entry or (entries := document.mapping(entry, f"`{_NEEDS}`")) is None:
        return {}
    for role in roles:
        if role not in entries:
            document.report(entry.line, f"`{_NEEDS}` has no entry for the role `{excerpt(role)}`; write `[]` for none")
    needs: dict[str, dict[str, int]] = {}
    for role, listed in entries.items():
        if roles and role not in roles:
            document.report(listed.line, f"`{excerpt(role)}` has needs, but is not in `roles`")
        needs[role] = fragment_ids(document, listed, f"the needs of `{excerpt(role)}`")
    return needs


def _reasons(document: Document, fields: Mapping[str, Entry]) -> dict[str, tuple[int, str]]:
    entry = fields.get("reasons")
    if not entry or is_null(entry):
        return {}
    return {
        section_name(typed): (reason.line, document.text(reason, f"the reason for {excerpt(typed)}") or "")
        for typed, reason in (document.mapping(entry, "`reasons`") or {}).items()
    }
