"""The generator that makes one request: the benchmark's prompt, or a template's, under an optional system prompt."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._support.caching import once
from .._support.files import read_text
from ..benchmark.types import Brief
from ..client.types import Messages
from ..errors import InputError
from .types import Model

MAX_BYTES = 10_000_000


@dataclass(frozen=True)
class PromptFile:
    """A user's system prompt or template, and the name of its file."""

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
    """The default generator. With neither file, it sends the benchmark's prompt as it is."""

    system_prompt: PromptFile | None = None
    template: PromptFile | None = None

    @property
    def name(self) -> str | None:
        """The generator's name in reports, or None if it adds nothing to the benchmark's prompt."""
        files = []
        if self.system_prompt:
            files.append(f"system prompt {self.system_prompt.name}")
        if self.template:
            files.append(f"template {self.template.name}")
        return " and ".join(files) or None

    def __call__(self, brief: Brief, model: Model) -> str:
        return model(self.messages(brief))

    def messages(self, brief: Brief) -> Messages:
        """Return the chat messages of the one request."""
        messages = []
        if self.system_prompt:
            messages.append({"role": "system", "content": self.system_prompt.text})
        prompt = _render(self.template, brief) if self.template else brief.prompt
        messages.append({"role": "user", "content": prompt})
        return messages


def _render(template: PromptFile, brief: Brief) -> str:
    try:
        return str(_compiled(template.text).render(brief=brief, **vars(brief)))
    except Exception as error:  # A template can raise anything that Python can.
        names = ", ".join(vars(brief))
        raise InputError(f"{template.name}:{_line_in_template(error)}: {error}. A template can use {names}.") from None


def _line_in_template(error: Exception) -> int:
    # Only a syntax error knows its line. Any other has it in the traceback.
    line = getattr(error, "lineno", None)
    if line:
        return int(line)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == "<template>":
            return frame.lineno or 1
    return 1


@once
def _compiled(text: str) -> Any:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(undefined=StrictUndefined).from_string(text)
