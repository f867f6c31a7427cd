"""A file's bytes as text: unpacking, encodings, line ends, size limits, and XML."""

import codecs
import gzip
import html
import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from earwitness.core.errors import InputError
from earwitness.core.messages import Message, Private, Warn
from earwitness.formats.options import ReadOptions

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ROWS = 5_000_000
MAX_LINE_BYTES = 64 * 2**20
"""Enough for a JSON array of 200,000 clips written on one line."""
MAX_TRANSCRIPT_CHARACTERS = 1_000_000
"""About 18 hours of speech."""

AUDIO_SUFFIXES = frozenset(
    ".wav .flac .mp3 .ogg .oga .opus .m4a .aac .mp4 .webm .mkv .mov .wma .aif .aiff .caf .w64 "  # noqa: SIM905
    ".sph .au .amr .3gp .gsm .ul .ulaw .mulaw .al .alaw .g722".split()
)

# Left to choose among all code pages, the detector misreads short files. With ASCII listed it stops at valid UTF-8.
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
_MAX_CHAOS = 0.2
"""The detector's own default. Another script, read as Windows-1252, is far above it."""
_ENCODING_NAMES = {"cp1252": "Windows-1252", "utf_16": "UTF-16", "utf_32": "UTF-32"}
_GZIP_MARK = b"\x1f\x8b"
_COLOUR_CODE = re.compile(r"(?:\x1b|(?<!\\)\\u001b)\[[\d;]*m")
# What curly quotes and the commonest accents become when UTF-8 is opened as Windows-1252 and saved again.
_GARBLED = re.compile("â€|Ã[¡£¤§¨©ª±³¶º¼Ÿ]")

ENTITY = re.compile(r"&#?\w{1,10};")


def suffix(path: Path) -> str:
    """Give the extension in lower case, looking past `.gz`."""
    return _parted_name(path.name)[1].lower()


def stem(path: Path) -> str:
    """Give a folder's name, or a file's name without `.gz` and its extension."""
    if path.is_dir():
        return absolute(path).name
    return _parted_name(path.name)[0]


@lru_cache(maxsize=16)
def _parted_name(name: str) -> tuple[str, str]:
    """This runs many times for each file of a folder, and making a `Path` takes ten times as long."""
    name = name[:-3] if name.lower().endswith(".gz") else name
    base, dot, extension = name.rpartition(".")
    return (base, dot + extension) if base and extension else (name, "")


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def exists(path: Path) -> bool:
    """Tell whether a path exists. Unlike `Path.exists`, this takes any string that a user can type."""
    return os.path.exists(path)  # noqa: PTH110


def checked(argument: str | Path) -> Path:
    """Give the path that an argument names, which must exist."""
    path = Path(os.path.expanduser(argument))  # noqa: PTH111
    if not str(argument) or not exists(path):
        raise InputError(f"{argument}: no such file or folder. Check the path.")
    return path


def absolute(path: Path) -> Path:
    """Make a path absolute without following links, whose targets can have meaningless names."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def visible(folder: Path) -> list[Path]:
    """List a folder in order, without hidden files, Office's lock files or the litter of archivers."""
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError as error:
        raise unreadable(folder, error) from None
    return [folder / name for name in names if not name.startswith((".", "~$", "__MACOSX"))]


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Give every visible file under a folder, following links that don't loop."""
    target = folder.resolve()
    if target not in above:
        for path in visible(folder):
            yield from walk(path, above | {target}) if path.is_dir() else [path]


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: can't be read ({error.strerror or error}). Check the path and its permissions.")


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: is over the limit of {MAX_UNPACKED_BYTES // 2**20} MiB unpacked. Split the file.")


def too_many_rows(path: Path) -> InputError:
    return InputError(f"{path}: is over the limit of {MAX_ROWS:,} rows. Split the file.")


def is_gzipped(path: Path) -> bool:
    """Tell whether a file starts as gzip does. Parquet files that only use gzip inside are often named .gz too."""
    with path.open("rb") as file:
        return file.read(2) == _GZIP_MARK


def read_bytes(path: Path) -> bytes:
    """Read a whole file, unpacking it if it is gzipped."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2)[:2] == _GZIP_MARK
            if not packed and path.stat().st_size > MAX_UNPACKED_BYTES:
                raise too_large(path)
            return b"".join(_blocks(gzip.GzipFile(fileobj=file) if packed else file, path))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip data is cut off or damaged. Copy the file again.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def _blocks(stream: BinaryIO | gzip.GzipFile, path: Path) -> Iterator[bytes]:
    """Check the limits while reading, so that a file far beyond one costs no more than a file at it."""
    size = lines = line_bytes = 0
    while block := stream.read(2**20):
        size += len(block)
        ending = b"\n" if b"\n" in block else b"\r"
        first_end = block.find(ending)
        if line_bytes + (len(block) if first_end < 0 else first_end) > MAX_LINE_BYTES:
            raise InputError(
                f"{path}, line {lines + 1}: is over the limit of {MAX_LINE_BYTES // 2**20} MiB. Write one clip a line."
            )
        line_bytes = line_bytes + len(block) if first_end < 0 else len(block) - block.rfind(ending) - 1
        lines += block.count(ending)
        if lines > MAX_ROWS:
            raise too_many_rows(path)
        if size > MAX_UNPACKED_BYTES:
            raise too_large(path)
        yield block


def read_text(path: Path, options: ReadOptions, warn: Warn) -> str:
    """Read a file as text whose lines end in a line feed."""
    return decode(read_bytes(path), path, options, warn)


def decode(data: bytes, path: Path, options: ReadOptions, warn: Warn) -> str:
    """Decode a file's bytes, and give every line the same ending."""
    text = _characters(data, path, options.encoding, warn)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path}, line {line}: holds a zero byte, so it is damaged, not text, or UTF-16 with no byte-order mark. "
            "Save it as UTF-8, or pass --encoding utf-16-le or utf-16-be."
        )
    if ("Ã" in text or "€" in text) and (garbled := _GARBLED.search(text)):
        line = text.count("\n", 0, garbled.start()) + 1
        template = (
            "{path}, line {line}: holds {letters}, so UTF-8 was misread before this file was saved. Garbled words "
            "count as errors. Restore them, unless the model wrote them so."
        )
        warn(Message("garbled_text", template, path=Private(path), line=line, letters=Private(repr(garbled[0]))))
    if "\x1b" in text or ("\\" in text and "\\u001b" in text):  # captured from a terminal, as it was or into JSON
        text = _COLOUR_CODE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were concatenated keep a mark at each seam, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")


def with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces that come with text from a web page or a word processor."""
    return text.replace("\u00a0", " ").replace("\u202f", " ")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Give the lines that aren't blank, stripped, each with its number."""
    # Not splitlines, which also splits at characters that a transcript can hold.
    return [(number, line) for number, line in enumerate(map(str.strip, text.split("\n")), 1) if line]


def _characters(data: bytes, path: Path, named: str | None, warn: Warn) -> str:
    """An encoding that the user names takes the place of Windows-1252, however odd the text then looks."""
    from charset_normalizer import from_bytes

    legacy = _known_encoding(named) if named else "cp1252"
    # With no threshold, valid UTF-8 is always a match, however full of symbols, and no code page can displace it.
    matches = from_bytes(data, cp_isolation=[*_UNICODE, legacy], threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda one: one.encoding not in _UNICODE or "\0" in str(one), default=None)
    if match is None or (match.encoding == "cp1252" and not named and match.chaos >= _MAX_CHAOS):
        raise InputError(
            f"{path}: is not valid UTF-8, and doesn't read as {named or 'Windows-1252'}. If it is undamaged text, "
            "save it as UTF-8, or name its --encoding, such as cp1252, cp1251, shift_jis or gb18030."
        )
    name = _ENCODING_NAMES.get(match.encoding, match.encoding)
    if match.encoding == "cp1252" and not named:
        template = (
            "{path} is not valid UTF-8, so it was read as {encoding}. If it is damaged UTF-8 or in another encoding, "
            "its accented letters are now wrong: repair it, or name its --encoding."
        )
        warn(Message("encoding_guessed", template, path=Private(path), encoding=Private(name)))
    elif match.encoding not in ("ascii", "utf_8"):
        warn(Message("encoding_used", "{path} was read as {encoding}.", path=Private(path), encoding=Private(name)))
    return str(match)


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {name} is not a known text encoding. Try cp1252 or utf-16-le.") from None
    return codecs.lookup(name).name


def unescaped(text: str) -> str:
    """Replace entities such as `&amp;`. Unlike a browser, leave one that lacks its semicolon, as in `R&copy`."""
    return ENTITY.sub(lambda match: html.unescape(match[0]), text)


def parse_xml(text: str, path: Path) -> "Element":
    """Parse a document, and drop the namespaces from its tags: formats change them with each version."""
    from xml.etree import ElementTree

    if "<!ENTITY" in text:
        raise InputError(f"{path}: defines XML entities, which can grow without limit. Save it without them.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}, line {error.position[0]}: the XML is cut off or malformed. Repair it.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def path_from(folder: Path, path: str) -> str:
    """Give a relative path if one leads there. It doesn't from another drive, or from a linked folder."""
    with suppress(ValueError):
        relative = os.path.relpath(path, folder)
        if os.path.realpath(folder / relative) == os.path.realpath(path):
            return Path(relative).as_posix()
    return path
