"""The `piper:` scheme: stock voices. Piper is GPL software, so only a child process imports it."""

import base64
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from earwitness.audio import decode
from earwitness.backends.checkpoints import digest_files, hub_file, require_extra
from earwitness.backends.devices import cores
from earwitness.core.environment import child_environment
from earwitness.core.errors import InputError, StoppedError
from earwitness.core.models import ModelInfo, Samples

REPOSITORY = "rhasspy/piper-voices"
VOICE = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
# Piper takes no seed. With its noise off, the same text gives the same audio.
SETTINGS = ("--noise-scale", "0", "--noise-w-scale", "0", "--sentence-silence", "0.2")
_CHILD = Path(__file__).with_name("piper_child.py")


class PiperVoice:
    """A voice from Piper's collection, such as en_US-john-medium, or an .onnx file with its .onnx.json: a `Speaker`."""

    def __init__(self, name: str) -> None:
        require_extra("voices", "piper", "huggingface_hub")
        self._commit: str | None = None
        if name.endswith(".onnx"):
            self._file = str(Path(name).expanduser().resolve())
            revision = digest_files([Path(self._file), Path(f"{self._file}.json")])
        elif parts := VOICE.fullmatch(name):
            self._file = "/".join([*parts.group("language", "locale", "speaker", "quality"), f"{name}.onnx"])
            self._commit = hub_file(REPOSITORY, f"{self._file}.json").parents[4].name
            revision = f"{self._commit}/{name}"
        else:
            raise InputError(f"{name} is not a Piper voice. Name one such as en_US-john-medium, or an .onnx file.")
        decoding = f"piper {version('piper-tts')} {' '.join(SETTINGS)}"
        self.info = ModelInfo(
            name, revision, "float32", decoding, tasks=("speak",), batch_size=64, destination="local", pinned=True
        )

    def load(self) -> None:
        self._weights()

    def unload(self) -> None:
        """The weights left with the child process."""

    def speak(self, texts: Sequence[str]) -> list[Samples]:
        if not all(text.strip() for text in texts):
            raise InputError(f"{self.info.name} was given an empty text to speak. Remove it.")
        lines = "".join(" ".join(text.split()) + "\n" for text in texts)
        command = [sys.executable, "-P", "-X", "utf8", str(_CHILD), str(self._weights()), *SETTINGS[1::2], str(cores())]
        child = subprocess.run(command, input=lines.encode(), capture_output=True, env=child_environment(), check=False)
        if child.returncode:
            # The rest of its message could quote the text, which can be private.
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(":")[0]
            raise StoppedError(f"Piper failed with the voice {self.info.name} ({cause}). Check the voice's files.")
        return [decode.load_bytes(base64.b64decode(line)) for line in child.stdout.splitlines()]

    def _weights(self) -> Path:
        return Path(self._file) if self._commit is None else hub_file(REPOSITORY, self._file, self._commit)
