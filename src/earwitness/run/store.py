"""The cache of raw model output: one SQLite file, committed batch by batch."""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from earwitness.core.disk import OWNER_ONLY, is_full, keep_private
from earwitness.core.errors import InputError, StoppedError
from earwitness.core.models import Attempt

VERSION = 1
LOCK_WAIT_S = 60.0
# Only a checkpoint waits for the disk, so they come every 32 MB, and not every 4.
WRITE_AHEAD = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;"

PARTS = frozenset(
    {
        "outputs.sqlite",
        "outputs.sqlite-wal",
        "outputs.sqlite-shm",
        "renditions",
        "instructions",
        "plants",
        "undeleted",
        "ctranslate2",
        "torch",
    }
)
"""All that Earwitness keeps in the cache's folder."""

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS outputs (
    key TEXT PRIMARY KEY,
    output BLOB NOT NULL,
    details TEXT NOT NULL,
    crc32 INTEGER NOT NULL
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Entry(NamedTuple):
    """A raw output, with the date in ISO 8601 and the attempts of the run that got it."""

    output: bytes
    time_s: float
    duration_s: float
    date: str
    attempts: tuple[Attempt, ...]

    def details(self) -> str:
        attempts = [(attempt.latency_s, attempt.failure) for attempt in self.attempts]
        return json.dumps([self.time_s, self.duration_s, self.date, attempts])

    @classmethod
    def parse(cls, output: bytes, details: str | bytes) -> Self:
        time_s, duration_s, date, attempts = json.loads(details)
        return cls(output, time_s, duration_s, date, tuple(Attempt(*attempt) for attempt in attempts))


class CacheFile:
    """Entries by key. Several processes may share one store."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "outputs.sqlite"
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=OWNER_ONLY)
            _keep_cache_private(folder)
            self._connection = sqlite3.connect(self._path, timeout=LOCK_WAIT_S)
            try:
                self._check_version()
                self._log_ahead()
            except BaseException:
                self.close()
                raise

    def get(self, key: str) -> Entry | None:
        with self._explained():
            row = self._connection.execute("SELECT output, details, crc32 FROM outputs WHERE key = ?", (key,))
            match row.fetchone():
                case None:
                    return None
                case (bytes(output), str(details), checksum) if checksum == _checksum(output, details):
                    return Entry.parse(output, details)
            raise sqlite3.DatabaseError("an entry fails its checksum")

    def put(self, entries: Mapping[str, Entry], stands: Callable[[Entry], bool]) -> dict[str, Entry]:
        """Store entries, except where another run got there first with one that `stands`. Give those others."""
        earlier = {}
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            for key, entry in entries.items():
                details = entry.details()
                row = (key, entry.output, details, _checksum(entry.output, details))
                if self._connection.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?, ?, ?)", row).rowcount:
                    continue
                if (found := self.get(key)) and stands(found):
                    earlier[key] = found
                else:
                    self._connection.execute("REPLACE INTO outputs VALUES (?, ?, ?, ?)", row)
        return earlier

    def close(self) -> None:
        self._connection.close()

    def _check_version(self) -> None:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            self._connection.executescript(SCHEMA)
        elif version > VERSION:
            raise InputError(
                f"{self._path} was written by a newer Earwitness (cache version {version}, and this one reads "
                f"{VERSION}). Upgrade Earwitness, or set EARWITNESS_CACHE to another folder."
            )

    def _log_ahead(self) -> None:
        """Commit without waiting for the disk. A kill then loses nothing, and a power cut only the last batches."""
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            try:
                self._connection.executescript(WRITE_AHEAD)
                return
            except sqlite3.OperationalError as error:
                # SQLite doesn't wait for this lock by itself.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits only refine the cause.
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or is_full(error):
                raise StoppedError(
                    f"The cache {self._path} can't grow ({error}). Free some disk space, then run the same command."
                ) from error
            if code == sqlite3.SQLITE_BUSY:
                raise StoppedError(f"{self._path}: {error}. Let the other run end, then run this again.") from error
            if isinstance(error, OSError) or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise InputError(
                    f"The cache {self._path} can't be written ({error}). Set EARWITNESS_CACHE to a folder of your own."
                ) from error
            raise InputError(
                f"The cache {self._path} is damaged ({error}). Delete that file, and its clips will be run again."
            ) from error


def _keep_cache_private(folder: Path) -> None:
    """Transcripts can be private, so other users of the machine may not read them, however the cache came here."""
    for part in PARTS:
        keep_private(folder / part)
    # EARWITNESS_CACHE can name a folder that has other uses, such as /tmp.
    if all(path.name in PARTS for path in folder.iterdir()):
        with suppress(PermissionError):  # Another user's folder, such as a mounted volume, shows only those names.
            keep_private(folder)


def _checksum(output: bytes, details: str) -> int:
    return zlib.crc32(details.encode(), zlib.crc32(output))
