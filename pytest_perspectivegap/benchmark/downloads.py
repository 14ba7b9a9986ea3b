"""The three pinned files that are not ours to ship: downloaded once, then read from the Hugging Face cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from .._support.files import write_output
from .._support.setting_names import setting
from .._support.text import excerpt
from ..errors import InputError


@dataclass(frozen=True)
class HubFile:
    """A file of the Hugging Face hub, at a pinned revision."""

    repo_type: str
    repo_id: str
    revision: str
    filename: str
    option: str
    """The setting with which a user can give a copy instead."""

    def cached(self) -> Path | None:
        # The cache's documented layout. Asking the library costs a quarter of a second in imports.
        from huggingface_hub.constants import HF_HUB_CACHE

        repo = f"{self.repo_type}s--{self.repo_id.replace('/', '--')}"
        path = Path(HF_HUB_CACHE, repo, "snapshots", self.revision, self.filename)
        if path.is_file():
            return path
        return None

    def fetch(self) -> Path:
        """Return the file's place in the cache, after downloading it if need be."""
        if path := self.cached():
            return path
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repo_id, self.filename, repo_type=self.repo_type, revision=self.revision))
        except Exception as error:  # The library's errors and its HTTP client's share no base class.
            raise InputError(
                f"{self.filename} of the Hugging Face {self.repo_type} {self.repo_id} (revision {self.revision}) is "
                f"not in the cache, and the download failed ({type(error).__name__}: {excerpt(str(error), 120)}). "
                f"Run `perspectivegap fetch` where there is a network, or give a copy with "
                f"{setting(self.option, 'PATH')}."
            ) from None


EVALUATIONS = HubFile(
    "dataset", "sun1245/PerspectiveGap", "89ee514670438b7d1b25fe958ea6335ca69934b0", "evaluations.jsonl", "dataset"
)
TOKENIZER = HubFile(
    "model", "Qwen/Qwen3.5-0.8B", "2fc06364715b967f1860aea9cf38778875588b17", "tokenizer.json", "tokenizer"
)

UPSTREAM_COMMIT = "60b1dcaaeeb40619075f6cd8779c47fa4b344391"
DISTRACTOR_NAME = "universal_best_practice_role_and_long_context.md"
DISTRACTOR_URL = (
    f"https://raw.githubusercontent.com/WhymustIhaveaname/PerspectiveGap/{UPSTREAM_COMMIT}"
    f"/data/distractors/{DISTRACTOR_NAME}"
)
DISTRACTOR_SHA256 = "d9e312803d504a01cf9ba6cbf239ee02db10bf1ad57298df282d292173d57a9f"


def fetch_distractor(local_folder: Path) -> Path:
    """Return the file of the official distractor that no released row holds: a local copy, or else a download."""
    import urllib.request

    from huggingface_hub.constants import HF_ASSETS_CACHE, HF_HUB_OFFLINE

    cached = Path(HF_ASSETS_CACHE, "perspectivegap", UPSTREAM_COMMIT, DISTRACTOR_NAME)
    for path in (local_folder / DISTRACTOR_NAME, cached):
        if path.is_file() and _is_pinned(path.read_bytes()):
            return path
    try:
        if HF_HUB_OFFLINE:
            raise OSError("HF_HUB_OFFLINE is set")
        with urllib.request.urlopen(DISTRACTOR_URL, timeout=30) as response:
            content = response.read(1_000_000)
        if not _is_pinned(content):
            raise OSError("the file is not the pinned one")
    except OSError as error:
        raise InputError(
            f"The official distractor {DISTRACTOR_NAME} is needed, and its download failed ({error}). Run "
            f"`perspectivegap fetch` where there is a network, or give the upstream data/distractors folder with "
            f"{setting('distractors', 'DIR')}."
        ) from None
    write_output(cached, content.decode())
    return cached


def _is_pinned(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == DISTRACTOR_SHA256
