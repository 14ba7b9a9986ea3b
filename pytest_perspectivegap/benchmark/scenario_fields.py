"""Reading and checking the keys of a scenario file's front matter."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._support.text import excerpt, printable
from .declarations import KEYS as DECLARATIONS, Declarations, fragment_ids, mentions_fragment, read_declarations
from .front_matter import Document, Entry, is_null
from .scenario_sections import section_name

SCHEMA_VERSION = 2
"""Version 2 reserves `never_leak`, `values` and `may_see`. Release 0.1.0 refuses it, where it would ignore them."""
MAX_ROLES = 50
MAX_NAME_LENGTH = 100

NEEDS = "reference_need_sets"
_KEYS = ("schema_version", "scenario_id", "topology", "roles", NEEDS, "reasons", *DECLARATIONS)
_KNOWN_VERSIONS = [str(version) for version in range(1, SCHEMA_VERSION + 1)]


@dataclass(frozen=True)
class ScenarioFields:
    """What a front matter says, as far as it could be read. Each fragment id comes with the line that names it."""

    scenario_id: str
    id_line: int
    topology: str | None
    roles: list[str]
    needs: dict[str, dict[str, int]]
    reasons: dict[str, str]
    reason_lines: dict[str, int]
    declared: Declarations
    notes: tuple[str, ...]

    def mentions(self) -> list[tuple[str, int]]:
        """Return every fragment id that is named, with its line."""
        mentions: list[tuple[str, int]] = []
        for lines in (*self.needs.values(), self.reason_lines, *self.declared.id_lines()):
            mentions += lines.items()
        return mentions


def read_fields(document: Document, fields: Mapping[str, Entry]) -> ScenarioFields:
    """Read all keys, and report each problem on the document."""
    ignored = _authors_keys(fields)
    fields = {key: entry for key, entry in fields.items() if key not in ignored}
    _check_keys(document, fields)
    id_line, scenario_id = _scenario_id(document, fields)
    roles = _roles(document, fields)
    needs = _needs(document, fields, roles)
    reasons, reason_lines = _reasons(document, fields)
    return ScenarioFields(
        scenario_id=scenario_id,
        id_line=id_line,
        topology=_topology(document, fields),
        roles=roles,
        needs=needs,
        reasons=reasons,
        reason_lines=reason_lines,
        declared=read_declarations(document, fields, needs),
        notes=_notes(document, ignored),
    )


def has_known_version(document: Document, fields: Mapping[str, Entry]) -> bool:
    """Say whether we know the rules of the file's `schema_version`, and report it if not."""
    entry = fields.get("schema_version")
    if entry is None:
        return True
    version = document.text(entry, "`schema_version`")
    if not version or version.removesuffix(".0") in _KNOWN_VERSIONS:
        return True
    if re.fullmatch(r"[1-9][0-9]*(\.[0-9]+)?", version):
        cause = f"is newer than this release reads ({SCHEMA_VERSION}): upgrade pytest-perspectivegap"
    else:
        cause = f"is not a known version: write {SCHEMA_VERSION}"
    document.report(entry.line, f"`schema_version: {excerpt(version)}` {cause}")
    return False


def read_id(document: Document, fields: Mapping[str, Entry], key: str) -> tuple[int, str]:
    """Return the line and the value of the key that holds a file's id. With none, the id is the file's name."""
    line = 1
    name = document.path.stem
    if key in fields:
        line = fields[key].line
        name = document.text(fields[key], f"`{key}`") or name
    # Some file systems decompose accents, and the id must be the same on every machine.
    return line, unicodedata.normalize("NFC", name)


def name_problem(name: str) -> str | None:
    """Say why this cannot be a scenario id or a topology. Both appear in `-k` and in lists of options."""
    if len(name) > MAX_NAME_LENGTH:
        return f"is longer than {MAX_NAME_LENGTH} characters"
    if not all(character in "_-." or unicodedata.category(character)[0] in "LMN" for character in name):
        return "may hold only letters, digits, `_`, `-` and `.`"
    if not name or name[0] in "-.":
        return "must start with a letter, a digit or `_`"
    if "__seed_" in name:
        return "must not hold `__seed_`, which joins an id to its seed"
    return None


def _authors_keys(fields: Mapping[str, Entry]) -> dict[str, Entry]:
    """Return the keys that look like declarations, but are the author's own.

    Version 1 left those names to the author. There, a key is a declaration only if it names a fragment.
    """
    version = fields.get("schema_version")
    if version and str(version.value.value).strip() not in ("1", "1.0"):
        return {}
    own = {}
    for key, entry in fields.items():
        if _similar_key(key, DECLARATIONS) and not mentions_fragment(entry):
            own[key] = entry
    return own


def _notes(document: Document, ignored: Mapping[str, Entry]) -> tuple[str, ...]:
    notes = []
    for key, entry in ignored.items():
        if not entry.value.value:
            continue
        note = (
            f"{document.path}:{entry.line}: note: `{excerpt(key)}` names no fragment id, so it is ignored as a key of "
            f"your own. If it is meant as a declaration, give ids such as f1, and write `schema_version: 2`"
        )
        notes.append(printable(note))
    return tuple(notes)


def _similar_key(key: str, known: Sequence[str]) -> str | None:
    """Return the known key of which this one may be a misspelling."""
    matches = difflib.get_close_matches(key.lower()[:100], known, n=1, cutoff=0.82)
    return next(iter(matches), None)


def _check_keys(document: Document, fields: Mapping[str, Entry]) -> None:
    """Report misspelt and absent keys. An author's own key is welcome, unless it looks like an absent one of ours."""
    absent = [key for key in _KEYS if key not in fields]
    for key, entry in fields.items():
        if key in _KEYS:
            continue
        meant = _similar_key(key, absent)
        if meant is None:
            continue
        if meant == "values" and not mentions_fragment(entry):
            continue  # Such as `value: high`, which is the author's own.
        document.report(entry.line, f"unknown key `{excerpt(key)}`; did you mean `{meant}`?")
        absent.remove(meant)
    for key in ("roles", NEEDS):
        if key in absent:
            document.report(document.front_start, f"the front matter has no `{key}`")


def _scenario_id(document: Document, fields: Mapping[str, Entry]) -> tuple[int, str]:
    line, scenario_id = read_id(document, fields, "scenario_id")
    problem = name_problem(scenario_id)
    if problem:
        subject = f"the scenario id `{excerpt(scenario_id)}`"
        if "scenario_id" not in fields:
            subject += ", taken from the file's name,"
        document.report(line, f"{subject} {problem}")
    return line, scenario_id


def _topology(document: Document, fields: Mapping[str, Entry]) -> str | None:
    entry = fields.get("topology")
    if not entry or is_null(entry):
        return None
    topology = document.text(entry, "`topology`")
    if topology is None:
        return None
    problem = name_problem(topology)
    if problem:
        document.report(entry.line, f"the topology `{excerpt(topology)}` {problem}")
    return topology


def _roles(document: Document, fields: Mapping[str, Entry]) -> list[str]:
    entry = fields.get("roles")
    if entry is None:
        return []
    listed = document.names(entry, "`roles`")
    if listed is None:
        return []
    if not 0 < len(listed) <= MAX_ROLES:
        document.report(entry.line, f"`roles` lists {len(listed)}, and must list from 1 to {MAX_ROLES}")
        return []
    roles = []
    seen = set()
    for line, role in listed:
        if len(role) > MAX_NAME_LENGTH or "\n" in role or printable(role) != role:
            document.report(line, f"the role `{excerpt(role)}` must be one line of up to {MAX_NAME_LENGTH} characters")
        elif role.casefold() in seen:
            document.report(line, f"the role `{role}` is listed twice; roles must differ by more than case")
        seen.add(role.casefold())
        roles.append(role)
    return roles


def _needs(document: Document, fields: Mapping[str, Entry], roles: list[str]) -> dict[str, dict[str, int]]:
    """Return, for each role, its fragment ids and their lines."""
    entry = fields.get(NEEDS)
    if entry is None:
        return {}
    entries = document.mapping(entry, f"`{NEEDS}`")
    if entries is None:
        return {}
    for role in roles:
        if role not in entries:
            document.report(entry.line, f"`{NEEDS}` has no entry for the role `{excerpt(role)}`; write `[]` for none")
    needs = {}
    for role, listed in entries.items():
        if roles and role not in roles:
            document.report(listed.line, f"`{excerpt(role)}` has needs, but is not in `roles`")
        needs[role] = fragment_ids(document, listed, f"the needs of `{excerpt(role)}`")
    return needs


def _reasons(document: Document, fields: Mapping[str, Entry]) -> tuple[dict[str, str], dict[str, int]]:
    """Return the reasons and their lines, both by fragment id."""
    entry = fields.get("reasons")
    if not entry or is_null(entry):
        return {}, {}
    reasons = {}
    lines = {}
    entries = document.mapping(entry, "`reasons`") or {}
    for typed_id, reason in entries.items():
        name = section_name(typed_id)
        reasons[name] = document.text(reason, f"the reason for {excerpt(typed_id)}") or ""
        lines[name] = reason.line
    return reasons, lines
