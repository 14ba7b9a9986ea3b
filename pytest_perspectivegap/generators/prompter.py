"""The generator that makes one request: the benchmark's prompt, or a template's, under an optional system prompt."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._support.caching import once
from .._support.files import read_text
from ..benchmark.types import Brief
from ..errors import InputError
from .types import Messages, Model

MAX_BYTES = 10_000_000


@dataclass(frozen=True)
class PromptFile:
    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "PromptFile":
        text = read_text(path, max_bytes=MAX_BYTES).strip()  # An editor's final newline must not change a request.
        if not text:
            raise InputError(f"{path} is empty")
        return cls(path.name, text)


@dataclass(frozen=True)
class Prompter:
    system_prompt: PromptFile | None = None
    template: PromptFile | None = None

    @property
    def name(self) -> str | None:
        files = {"system prompt": self.system_prompt, "template": self.template}
        return " and ".join(f"{kind} {file.name}" for kind, file in files.items() if file) or None

    def __call__(self, brief: Brief, model: Model) -> str:
        return model(self.messages(brief))

    def messages(self, brief: Brief) -> Messages:
        system = [{"role": "system", "content": self.system_prompt.text}] if self.system_prompt else []
        return [*system, {"role": "user", "content": _render(self.template, brief) if self.template else brief.prompt}]


def _render(template: PromptFile, brief: Brief) -> str:
    try:
        return str(_compiled(template.text).render(brief=brief, **vars(brief)))
    except Exception as error:  # A template can raise anything that Python can.
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or (lines[-1] if lines else 1)
        names = ", ".join(vars(brief))
        raise InputError(f"{template.name}:{line}: {error}. A template can use {names}.") from None


@once
def _compiled(text: str) -> Any:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(undefined=StrictUndefined).from_string(text)
