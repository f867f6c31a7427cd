"""Find a model's files, in a folder or on the Hugging Face hub, and say exactly which files they are."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.extras import install_command

SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja", "adapter_model.safetensors", "speech-lora/adapter_*")
"""All but the main weights that decides what a model writes."""

WEIGHTS = (("model.safetensors", "model-*-of-*.safetensors"), ("pytorch_model.bin", "pytorch_model-*-of-*.bin"))
"""The formats of weights, best first. A repository often has both, and one is enough."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A model's folder. For a hub `repository` it is in the hub's cache, and may lack the weights until `fetch`."""

    name: str
    folder: Path
    revision: str
    repository: str | None = None

    def config(self, name: str = "config.json") -> dict[str, Any]:
        path = self.folder / name
        try:
            config = json.loads(path.read_bytes())
        except (OSError, ValueError):
            config = None
        if not isinstance(config, dict):
            raise InputError(f"{path} is missing or damaged. Name a folder that save_pretrained wrote.")
        return config

    def fetch(self) -> Path:
        """Download whatever is missing, and give the folder."""
        if self.repository is None:
            return self.folder
        from huggingface_hub import snapshot_download

        # Offline, the files at hand may well be enough. If they aren't, loading them says so.
        with quiet_hub(self.repository, optional=self._has_weights()):
            for weights in sorted(WEIGHTS, key=lambda patterns: not _matching(self.folder, patterns)):
                snapshot_download(self.repository, revision=self.revision, allow_patterns=[*SETTINGS, *weights])
                if self._has_weights():
                    break
        return self.folder

    def _has_weights(self) -> bool:
        return any(_matching(self.folder, patterns) for patterns in WEIGHTS)


def find_checkpoint(name: str) -> Checkpoint:
    """Resolve a folder, or a hub repository with an optional `@revision`."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _matching(folder, SETTINGS + WEIGHTS[0] + WEIGHTS[1])
        return Checkpoint(name, folder.resolve(), digest_files(files))
    if folder.exists() or folder.is_absolute() or name.startswith("."):
        raise InputError(f"{name} is not a folder. Name the folder that holds the checkpoint's config.json.")
    repository, _, revision = name.partition("@")
    snapshot = hub_file(repository, "config.json", revision or None).parent
    return Checkpoint(name, snapshot, snapshot.name, repository)


def hub_file(repository: str, filename: str, revision: str | None = None) -> Path:
    """Give a file from the hub's cache, and ask the hub only if it isn't there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with quiet_hub(repository):
        cached = try_to_load_from_cache(repository, filename, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, filename, revision=revision))


def digest_files(paths: Iterable[Path]) -> str:
    """Identify files by their names and contents, wherever they lie."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        try:
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path} can't be read ({error.strerror}). Check the model's files.") from error
    return "sha256:" + digest.hexdigest()


def cache_folder() -> Path:
    """Give the folder that `EARWITNESS_CACHE` names, or else the platform's user cache."""
    return Path(os.environ.get("EARWITNESS_CACHE") or user_cache_path("earwitness", appauthor=False)).expanduser()


def require_extra(extra: str, *modules: str) -> None:
    """Fail early if an optional package is absent, without importing it."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise CapabilityError(
            f"This needs {' and '.join(missing)}, of the {extra} extra. Run: {install_command(extra)}"
        )


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


@contextmanager
def quiet_hub(repository: str, *, optional: bool = False) -> Iterator[None]:
    """Keep the hub's client quiet, and turn its long errors into one line."""
    from huggingface_hub import errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with disable_progress_bars():
            yield
    except errors.HFValidationError as error:
        raise InputError(f"{repository} is neither a folder nor a hub name, such as openai/whisper-tiny.") from error
    except Exception as error:  # The client passes on its HTTP library's errors, which differ between releases.
        if not optional:
            raise InputError(
                f"{repository} is not a folder, and the hub did not supply it ({type(error).__name__}). "
                "Check the name and the network, and set HF_TOKEN if the model is private or gated."
            ) from error
    finally:
        log.setLevel(level)
