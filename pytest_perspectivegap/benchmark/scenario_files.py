"""Reading scenario files and distractor files."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._support.text import excerpt, printable
from ..errors import InputError
from .front_matter import Document, read_document
from .scenario_fields import NEEDS, ScenarioFields, has_known_version, read_fields, read_id
from .scenario_sections import BACKGROUND, Section, read_sections
from .types import Fragment, Scenario

SUFFIXES = (".md", ".markdown")
MAX_FOLDERS = 10_000


@dataclass(frozen=True)
class ScenarioFile:
    """A scenario, with what only its file knows: where each part is, and the author's reasons."""

    path: Path
    scenario: Scenario
    lines: Mapping[str, int]
    """Where `scenario_id`, `roles`, `background` and each fragment start, and lines such as `values.f3`."""
    reasons: Mapping[str, str]


def read_scenarios(path: Path) -> list[Scenario]:
    """Return the scenarios of one file or folder in id order, or raise `InputError` with every problem."""
    files, problems = survey(path)
    if problems:
        raise InputError("\n".join(problems))
    return [file.scenario for file in files]


def survey(path: Path) -> tuple[list[ScenarioFile], list[str]]:
    """Return the files in id order, and every problem. A faulty file comes with its sound parts, for more checks."""
    paths = [path]
    if path.is_dir():
        try:
            paths = _markdown_files(path, "scenario", subfolders=True)
        except InputError as error:
            return [], [str(error)]
    files = []
    problems = []
    used_ids: dict[str, Path] = {}
    for file_path in paths:
        try:
            document = read_document(file_path)
        except InputError as error:
            problems.append(printable(str(error)))
            continue
        file = _scenario_file(document, used_ids)
        if file:
            files.append(file)
        problems += document.problems
    files.sort(key=lambda file: file.scenario.id)
    return files, problems


def read_distractors(folder: Path) -> list[Fragment]:
    """Return a folder's distractors in id order, or raise `InputError` with every problem."""
    distractors = []
    problems = []
    used_ids: dict[str, Path] = {}
    for path in _markdown_files(folder, "distractor"):
        try:
            document = read_document(path)
        except InputError as error:
            problems.append(printable(str(error)))
            continue
        distractors.append(_distractor(document, used_ids))
        problems += document.problems
    if problems:
        raise InputError("\n".join(problems))
    return sorted(distractors, key=lambda distractor: distractor.id)


def _markdown_files(folder: Path, kind: str, *, subfolders: bool = False) -> list[Path]:
    """Return the data files in a folder, and if asked, in its subfolders."""
    paths: list[Path] = []
    waiting = [folder]
    seen: set[Path] = set()
    while waiting:
        current = waiting.pop()
        if current.resolve() in seen:
            continue  # A link leads back to it.
        seen.add(current.resolve())
        if len(seen) > MAX_FOLDERS:
            raise InputError(printable(f"{folder}: has more than {MAX_FOLDERS:,} subfolders, so it is no data set"))
        try:
            entries = sorted(current.iterdir())
        except OSError as error:
            raise InputError(printable(f"{current}: cannot be read as a folder of {kind}s: {error.strerror}")) from None
        paths += filter(_is_data_file, entries)
        if subfolders:
            waiting += filter(_is_data_folder, entries)
    if not paths:
        raise InputError(printable(f"{folder}: holds no {kind} files (*.md)"))
    return sorted(paths)


def _is_data_folder(path: Path) -> bool:
    return not path.name.startswith(".") and path.name != "distractors" and path.is_dir()


def _is_data_file(path: Path) -> bool:
    if path.name.startswith(".") or path.stem.lower() == "readme":
        return False
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _distractor(document: Document, used_ids: dict[str, Path]) -> Fragment:
    line, distractor_id = read_id(document, document.fields() or {}, "id")
    _claim_id(document, line, distractor_id, used_ids)
    text = "\n".join(document.lines[document.body_start :]).strip()
    if not text:
        document.report(max(document.body_start, 1), "the distractor has no text")
    return Fragment(distractor_id, text)


def _claim_id(document: Document, line: int, name: str, used_ids: dict[str, Path]) -> None:
    """Note that this file uses an id, and report it if an earlier file does."""
    owner = used_ids.setdefault(name.casefold(), document.path)
    if owner != document.path:
        document.report(line, f"the id `{excerpt(name)}` is already used by {owner}; ids must differ by more than case")


def _scenario_file(document: Document, used_ids: dict[str, Path]) -> ScenarioFile | None:
    """Read a scenario, and report its problems on the document. Return None if too little of it is sound."""
    if not document.body_start:
        if not document.reported:
            document.report(1, f"no front matter: start with `roles` and `{NEEDS}` between two `---` lines")
        return None
    entries = document.fields()
    if entries is None:
        read_sections(document, ())  # The body's problems are reported too.
        return None
    if not has_known_version(document, entries):
        return None
    fields = read_fields(document, entries)
    _claim_id(document, fields.id_line, fields.scenario_id, used_ids)
    sections = _checked_sections(document, fields)
    scenario = _scenario(fields, sections)
    if document.reported and not any(scenario.needs.values()):
        return None

    lines = {"scenario_id": fields.id_line, "roles": entries["roles"].line}
    for name, section in sections.items():
        lines[name] = section.line
    for name, line in fields.declared.never_leak.items():
        lines[f"never_leak.{name}"] = line
    for name, line in fields.declared.value_lines.items():
        lines[f"values.{name}"] = line
    return ScenarioFile(document.path, scenario, lines, fields.reasons)


def _checked_sections(document: Document, fields: ScenarioFields) -> dict[str, Section]:
    """Read the body, and report each section that it should have and lacks."""
    mentions = fields.mentions()
    sections, hidden = read_sections(document, {name for name, _ in mentions})
    defined = sections.keys() | hidden
    if BACKGROUND not in defined:
        document.report(document.body_start, "no `# background` section follows the front matter")
    fragment_ids = defined - {BACKGROUND}
    if not fragment_ids:
        document.report(document.body_start, "no fragment follows the front matter: start one with `# f1: label`")
    for name, line in mentions:
        if name not in fragment_ids:
            document.report(line, f"unknown fragment `{excerpt(name)}`: fragments are the `# f<number>` sections")
    return sections


def _scenario(fields: ScenarioFields, sections: Mapping[str, Section]) -> Scenario:
    """Build a scenario of the sound parts: whatever names an absent or empty fragment is left out."""
    background = ""
    fragments = {}
    labels = {}
    for name, section in sections.items():
        if name == BACKGROUND:
            background = section.text
        elif section.text:
            fragments[name] = Fragment(name, section.text)
            if section.label:
                labels[name] = section.label

    declared = fields.declared
    needs = {}
    may_see = {}
    for role in fields.roles:
        if role not in fields.needs:
            continue
        needs[role] = _existing(fields.needs[role], fragments)
        optional = _existing(declared.may_see.get(role, ()), fragments)
        if optional:
            may_see[role] = optional

    return Scenario(
        id=fields.scenario_id,
        background=background,
        roles=tuple(needs),
        fragments=tuple(fragments.values()),
        needs=needs,
        topology=fields.topology,
        never_leak=_existing(declared.never_leak, fragments),
        values={name: values for name, values in declared.values.items() if values and name in fragments},
        may_see=may_see,
        labels=labels,
        notes=fields.notes,
    )


def _existing(fragment_ids: Iterable[str], fragments: Container[str]) -> tuple[str, ...]:
    return tuple(fragment_id for fragment_id in fragment_ids if fragment_id in fragments)
