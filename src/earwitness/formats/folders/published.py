"""The outputs that the Open ASR Leaderboard publishes, named as `leaderboard:SET:MODEL,MODEL`.

They lie in a public bucket on the Hugging Face Hub, with a folder for each model and in it a manifest for each set:
`openai-whisper-large-v3/MODEL_openai-whisper-large-v3_DATASET_hf-audio-open-asr-leaderboard_voxpopuli_test.jsonl`.
Only the names of the set and the models are sent, with no token.
"""

import hashlib
import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earwitness.core.disk import stop_if_full, write_whole
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.extras import install_command

SCHEME = "leaderboard:"
BUCKET = "hf-audio/asr_leaderboard_h200"
NAMES_SUGGESTED = 5

_ARGUMENT = re.compile(r"leaderboard:(?P<set>[\w.-]+):(?P<models>[\w./-]+(?:,[\w./-]+)*)")
_MANIFEST = re.compile(
    r"(?P<model>[\w.-]+)/MODEL_(?P=model)_DATASET_hf-audio-open-asr-leaderboard_(?P<set>[\w.-]+)\.jsonl"
)


class _PublishedFile(NamedTuple):
    model: str
    test_set: str
    path: str
    size: int
    content_hash: str


def is_published(argument: object) -> bool:
    return isinstance(argument, str) and argument.startswith(SCHEME)


def argument_for(test_set: str, models: Sequence[str]) -> str:
    return f"{SCHEME}{test_set}:{','.join(models)}"


def download(argument: str) -> list[Path]:
    """Give each model's manifest. One that is in the Hub's cache, and has not changed since, is not fetched again."""
    match = _ARGUMENT.fullmatch(argument)
    if match is None:
        example = argument_for("voxpopuli_test", ["openai/whisper-large-v3", "mistralai/Voxtral-Mini-3B-2507"])
        raise InputError(f"{argument}: is not {SCHEME}SET:MODEL,MODEL. Write one such as {example}.")
    try:
        from huggingface_hub import BucketFile  # noqa: F401 (Only a client that knows buckets has it.)
    except ImportError:
        raise CapabilityError(f"{argument} needs the Hub's client. Run: {install_command('hub')}") from None
    wanted = [_find(model, match["set"]) for model in dict.fromkeys(match["models"].split(","))]
    return [_fetch(file) for file in wanted]


def _find(model: str, test_set: str) -> _PublishedFile:
    folder = model.replace("/", "-").casefold()
    of_set = [file for file in _listing() if file.test_set == test_set]
    if not of_set:
        sets = ", ".join(sorted({file.test_set for file in _listing()})) or "none"
        raise InputError(f"The leaderboard has no outputs on {test_set}. Name one of its sets: {sets}.")
    by_folder = {file.model.casefold(): file for file in of_set}
    if folder not in by_folder:
        nearest = get_close_matches(folder, by_folder, NAMES_SUGGESTED, cutoff=0)
        names = ", ".join(by_folder[name].model for name in nearest)
        raise InputError(f"The leaderboard has no outputs of {model} on {test_set}. Name another, such as: {names}.")
    return by_folder[folder]


@cache
def _listing() -> list[_PublishedFile]:
    from huggingface_hub import BucketFile, HfApi

    try:
        entries = list(HfApi().list_bucket_tree(BUCKET, recursive=True, token=False))
    except Exception as error:  # Network errors are those of the client's HTTP library, which differs by version.
        raise _failed(error) from None
    manifests = []
    for entry in entries:
        if isinstance(entry, BucketFile) and (match := _MANIFEST.fullmatch(entry.path)):
            manifests.append(_PublishedFile(match["model"], match["set"], entry.path, entry.size, entry.xet_hash))
    return manifests


def _fetch(file: _PublishedFile) -> Path:
    """A bucket has no revisions, so the cache goes by the content's hash. The file's name says whose it is."""
    from huggingface_hub import HfFileSystem, constants

    version = hashlib.sha256(file.content_hash.encode()).hexdigest()[:16]
    path = Path(constants.HF_ASSETS_CACHE, "earwitness", "leaderboard", version, file.path.rpartition("/")[2])
    if path.is_file() and path.stat().st_size == file.size:
        return path
    try:
        content = HfFileSystem(token=False).read_bytes(f"buckets/{BUCKET}/{file.path}")
    except Exception as error:
        raise _failed(error) from None
    if len(content) != file.size:
        raise InputError(f"{file.path}: came with {len(content):,} of its {file.size:,} bytes. Run the command again.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        stop_if_full(error, path)
        raise InputError(f"{path} can't be written ({error.strerror}). Set HF_HOME to a writable folder.") from None
    return path


def _failed(error: Exception) -> InputError:
    return InputError(
        f"The leaderboard's outputs could not be fetched ({type(error).__name__}). Check the network, or download "
        f"the files from the Hub's bucket {BUCKET} and pass their paths."
    )
