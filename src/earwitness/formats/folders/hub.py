"""Hugging Face data sets by name, and which of a data set's files make one split."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.extras import install_command
from earwitness.core.messages import Message, Private, Warn
from earwitness.formats import files
from earwitness.formats.detect import read_file
from earwitness.formats.options import DEFAULTS
from earwitness.formats.table import label

SCHEME = "hf:"
CHUNKED = re.compile(r"[-_]chunked$", re.IGNORECASE)

_NAME = re.compile(
    r"hf:(?P<repository>[\w.-]+/[\w.-]+)(?:/(?P<config>[\w.-]+))?(?::(?P<split>[\w.-]+))?(?:@(?P<revision>[\w./-]+))?"
)
_NUMBERED = re.compile(r"(?:(?P<name>.*?)[-_.])??(?P<mark>(?:part|shard|chunk)[-_]?)?(?P<number>\d+)(?P<of>-of-.*)?")
_SPLITS = ("train", "test", "dev", "valid", "validation", "eval")
# In its Parquet copy, the Hub marks a split that it cut short, and spreads a large one over several folders.
_PARTIAL = "partial-"
_FOLDER_MARKS = re.compile(rf"^{_PARTIAL}|-part\d+$")
_LISTINGS = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
# The Hub keeps a Parquet copy here of each public data set that is stored in another form.
_CONVERTED = "refs/convert/parquet"


def data_set_name(spec: str) -> str:
    """Name a corpus as the leaderboard does: `librispeech_test.clean`."""
    match = _parse(spec)
    return "_".join(filter(None, (match["config"] or match["repository"].partition("/")[2], match["split"])))


def whole_calls(spec: str) -> str | None:
    """Name the data set that one called NAME-chunked was cut from."""
    match = _parse(spec)
    whole = CHUNKED.sub("", match["repository"])
    return None if whole == match["repository"] else SCHEME + whole + (f":{match['split']}" if match["split"] else "")


def download(spec: str, warn: Warn, *, audio: bool = True) -> list[Path]:
    """Fetch one split into the Hub's cache, and give its tables: Parquet shards, or a listing of its audio files."""
    match = _parse(spec)
    try:
        import huggingface_hub as hub
        from huggingface_hub import errors
    except ImportError:
        raise CapabilityError(f"{spec} needs the Hub's client. Run: {install_command('hub')}") from None

    repository, revision = match["repository"], match["revision"]
    try:
        info = hub.HfApi().dataset_info(repository, revision=revision)
        if not revision and not _tables([file.rfilename for file in info.siblings or ()]):
            info = hub.HfApi().dataset_info(repository, revision=_CONVERTED)
        names = [file.rfilename for file in info.siblings or ()]
        if not _tables(names):
            raise InputError(f"{spec}: has no Parquet files and no metadata file. Download it, and write a manifest.")
        tables = choose_split(_tables(names), match["config"], match["split"], spec, warn)

        def fetch(name: str) -> Path:
            return Path(hub.hf_hub_download(repository, name, repo_type="dataset", revision=info.sha))

        paths = {name: fetch(name) for name in tables}
        for name in _audio_of(paths, names) if audio else ():
            fetch(name)
    except errors.GatedRepoError:
        raise InputError(f"{spec}: is gated. Accept its terms on the Hub, then run 'hf auth login'.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(f"{spec}: the Hub has no such data set. Check the name, or run 'hf auth login'.") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{spec}: has no such revision, or no Parquet files. Check it on the Hub.") from None
    except InputError:
        raise
    except Exception as error:  # Network errors are those of the client's HTTP library, which differs by version.
        raise InputError(
            f"{spec}: the download failed ({type(error).__name__}). Check the network, or pass a local copy's folder."
        ) from None
    return list(paths.values())


def _audio_of(tables: dict[str, Path], names: list[str]) -> list[str]:
    """All that lies beside an audio folder's metadata, or the audio files that a manifest mentions."""
    folders = [PurePosixPath(name).parent for name in tables if PurePosixPath(name).name in _LISTINGS]
    manifests = [path for name, path in tables.items() if name.endswith(".jsonl")]
    if folders or not manifests:
        return [name for name in names if name not in tables and any(map(PurePosixPath(name).is_relative_to, folders))]
    rows = [row for path in manifests for row in read_file(path, DEFAULTS, lambda _: None).rows]
    mentioned = {label(cell).rpartition("/")[2] for row in rows for cell in row.values()}
    return [name for name in names if files.is_audio(Path(name)) and PurePosixPath(name).name in mentioned]


def choose_split(names: Sequence[str], config: str | None, split: str | None, where: str, warn: Warn) -> list[str]:
    """Choose the files of one split of one configuration. Splits are never mixed, and the default is `test`."""
    groups: dict[tuple[str, ...], list[str]] = {}
    own_labels = _own_labels(names)
    for name in sorted(names):
        folders = (_FOLDER_MARKS.sub("", part) for part in PurePosixPath(name).parent.parts)
        labels = tuple(part for part in (*folders, own_labels[name]) if part not in ("", "data"))
        groups.setdefault(labels, []).append(name)
    # Only its card says which split a lone manifest is.
    is_lone_manifest = len(names) == 1 and names[0].endswith(".jsonl")
    if is_lone_manifest and split == "test" and not re.search("|".join(_SPLITS), names[0]):
        split = None
    fitting = [labels for labels in groups if _names(labels, config) and _names(labels, split)]
    tests = [labels for labels in fitting if _names(labels, "test")]
    if len(fitting) > 1 and not split and len(tests) == 1:
        template = "{data_set}: has several splits, and {split} was read."
        warn(Message("split_chosen", template, data_set=Private(where), split=Private("/".join(tests[0]))))
        fitting = tests
    if len(fitting) != 1:
        choices = ["/".join(labels) for labels in fitting or groups]
        fix = "Name one as hf:OWNER/NAME/CONFIG:SPLIT" if where.startswith(SCHEME) else "Pass one's folder or file"
        raise InputError(
            f"{where}: has {'several' if fitting else 'no such'} splits: {', '.join(choices[:12])}"
            f"{', ...' if len(choices) > 12 else ''}. {fix}."
        )
    chosen = groups[fitting[0]]
    if any(part.startswith(_PARTIAL) for part in PurePosixPath(chosen[0]).parent.parts):
        template = (
            "{data_set}: the Hub's Parquet copy holds only the first part of this split, so only that part is read."
        )
        warn(Message("partial_split", template, data_set=Private(where)))
    return chosen


def _parse(spec: str) -> re.Match[str]:
    if not (match := _NAME.fullmatch(spec)):
        raise InputError(f"{spec}: is not a data set's name. Write hf:OWNER/NAME[/CONFIG][:SPLIT][@REVISION].")
    return match


def _tables(names: list[str]) -> list[str]:
    listings = [name for name in names if PurePosixPath(name).name in _LISTINGS]
    shards = [name for name in names if name.endswith(".parquet")]
    has_audio = any(files.is_audio(Path(name)) for name in names)
    return listings or shards or [name for name in names if has_audio and name.endswith(".jsonl")]


def _own_labels(names: Sequence[str]) -> dict[str, str]:
    """What each file's name says of its split: `test` for `test-00000-of-00002.parquet`, nothing for `0000.parquet`."""
    labels: dict[str, str] = {}
    series: dict[tuple[PurePosixPath, str], dict[str, re.Match[str]]] = {}
    for name in names:
        path = PurePosixPath(name)
        labels[name] = "" if path.name in _LISTINGS else path.stem
        if match := _NUMBERED.fullmatch(labels[name]):
            series.setdefault((path.parent, match["name"] or ""), {})[name] = match
    for (_, stem), matches in series.items():
        if _are_shards(stem, list(matches.values())):
            labels |= dict.fromkeys(matches, stem)
    return labels


def _are_shards(stem: str, matches: list[re.Match[str]]) -> bool:
    """Tell `test_0` and `test_1`, which are one split, from `snr_5` and `snr_10`, or `level_1` and `level_2`."""
    if stem in ("", "data") or all(match["of"] or match["mark"] for match in matches):
        return True
    numbers = sorted(int(match["number"]) for match in matches)
    count_up = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    are_padded = any(len(match["number"]) > 2 and match["number"].startswith("0") for match in matches)
    return (count_up or are_padded) if re.split(r"[-_.]", stem)[-1] in _SPLITS else (count_up and are_padded)


def _names(labels: tuple[str, ...], wanted: str | None) -> bool:
    return not wanted or wanted in labels or (wanted == "default" and len(labels) < 2)
