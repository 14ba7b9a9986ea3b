"""Finding the generator that the user names."""

import contextlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from .._support.digests import digest
from .._support.setting_names import setting
from .._support.text import printable
from ..errors import InputError
from ..secrets.redactor import REDACTOR
from .ablations import ABLATIONS
from .prompter import Prompter
from .trivial import BUILT_IN
from .types import Generator

_PACKAGE = str(Path(__file__).parents[1])
_added_to_import_path: list[str] = []
_imported_by_name: set[str] = set()


def load_generator(spec: str | Generator | None, folders: list[Path]) -> Generator:
    """Return the generator that `spec` is or names. A file or module is looked for in `folders`."""
    where = setting("generator")
    if isinstance(spec, str):
        where += f"={spec}"
    try:
        generator: Any = _find(spec, where, folders) if isinstance(spec, str) else spec
        inspect.signature(generator).bind("brief", "model")
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{where} is not a function of (brief, model): {error}") from None
    return generator  # type: ignore[no-any-return]


def _find(spec: str, where: str, folders: list[Path]) -> object:
    if spec in BUILT_IN:
        return BUILT_IN[spec]
    source, _, name = spec.rpartition(":")
    if not source or not name:
        names = ", ".join([*BUILT_IN, *ABLATIONS])
        raise InputError(f"{where}: give MODULE:FUNCTION, FILE.py:FUNCTION, or one of {names}")
    file = _find_file(source, folders)
    if source.endswith(".py") and file is None:
        raise InputError(f"{where}: there is no file {folders[0] / source}")
    if file:
        _add_to_import_path(file.parent)
    for folder in folders:
        _add_to_import_path(folder)
    _check_not_imported_from_elsewhere(source, where)
    try:
        if file and source.endswith(".py"):
            module = _import_file(file)
        else:
            module = _import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{where} cannot be imported:\n{users_traceback(error)}") from None
    return attrgetter(name)(module)


def _find_file(name: str, folders: list[Path]) -> Path | None:
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    return None


def _import_module(source: str) -> ModuleType:
    module = importlib.import_module(source)
    _imported_by_name.add(source)
    return module


def _check_not_imported_from_elsewhere(source: str, where: str) -> None:
    """Refuse a name under which an earlier run, in another folder, imported another file. Python would reuse that."""
    package = source.partition(".")[0]
    if source not in _imported_by_name or package not in sys.modules:
        return
    imported = getattr(sys.modules[package], "__file__", None)
    here = PathFinder.find_spec(package)
    if imported and here and here.origin and Path(imported).resolve() != Path(here.origin).resolve():
        raise InputError(
            f"{where}: this process has already imported {package} from {imported}, so it cannot import "
            f"{here.origin}. Give FILE.py:FUNCTION, or start a new process."
        )


def _add_to_import_path(folder: Path) -> None:
    # It stays for the whole run, since a generator may import more when it is called.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _added_to_import_path.append(str(folder))


def restore_import_path() -> None:
    """Take the folders in which generators were looked for out of `sys.path` again."""
    while _added_to_import_path:
        with contextlib.suppress(ValueError):
            sys.path.remove(_added_to_import_path.pop())


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{file.stem}_{digest(str(file), 8)}", file)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def name_of(generator: Generator) -> str | None:
    """Return a generator's name in reports, or None if it only sends the benchmark's own prompt."""
    if isinstance(generator, Prompter):
        return generator.name
    for name, function in BUILT_IN.items():
        if function is generator:
            return name
    return str(getattr(generator, "__name__", type(generator).__name__))


def is_built_in_generator(generator: Generator) -> bool:
    """Return whether a generator is one of ours, which runs no code of the user's."""
    return isinstance(generator, Prompter) or any(generator is function for function in BUILT_IN.values())


def users_traceback(error: BaseException) -> str:
    """Format a traceback without our frames, and without the arguments and locals, which can hold a key."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if _is_users_file(frame.filename)]
    text = "".join(report.format()).rstrip()
    return printable(REDACTOR.message(text))


def _is_users_file(filename: str) -> bool:
    return filename != importlib.__file__ and not filename.startswith((_PACKAGE, "<frozen importlib"))
