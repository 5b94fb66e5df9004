"""Opens and creates a review's file, which is an SQLite database. docs/file-formats.md describes it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import holds_data
from moetrack.runtime.errors import InputError
from moetrack.runtime.record import require_known_format
from moetrack.runtime.review.setup import Setup

FORMAT_VERSION = 1
SUFFIX = ".review"
_APPLICATION_ID = int.from_bytes(b"MoET", "big")

# No edit changes a row. It marks the old one as removed and adds another, so undoing is only a change of `head`.
_IS_CURRENT = "added <= (SELECT head FROM review) AND (removed IS NULL OR removed > (SELECT head FROM review))"
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE review (setup TEXT NOT NULL, sizes TEXT NOT NULL, head INTEGER NOT NULL);
CREATE TABLE edits (id INTEGER PRIMARY KEY, action TEXT NOT NULL, track INTEGER, frame INTEGER, tracker TEXT);
CREATE TABLE track_history (track INTEGER NOT NULL, label TEXT NOT NULL, added INTEGER NOT NULL, removed INTEGER);
CREATE TABLE box_history (
    track INTEGER, frame INTEGER, time REAL, x REAL, y REAL, w REAL, h REAL,
    state TEXT NOT NULL, reason TEXT, expert TEXT, confidence REAL, rgb REAL, tir REAL, fused REAL,
    is_given INTEGER NOT NULL, added INTEGER, removed INTEGER,
    PRIMARY KEY (track, frame, added)
) WITHOUT ROWID;
CREATE VIEW tracks AS SELECT * FROM track_history WHERE {_IS_CURRENT};
CREATE VIEW boxes AS SELECT * FROM box_history WHERE {_IS_CURRENT} AND track IN (SELECT track FROM tracks);
"""


def settled_setup(path: Path, given: Setup | None) -> Setup:
    """The stored one, or one that is given and agrees with it. Nothing is written."""
    if not holds_data(path):
        if given is None:
            raise InputError(f"there is no review called {path}; check the name, or give --rgb or --tir to begin one")
        return given
    stored, sizes = _read_setup(path)
    setup = given or stored
    if given is None and (missing := [name for name, place in stored.paths.items() if not place.exists()]):
        raise InputError(f"{path} is a review of {stored.paths[missing[0]]}, which is gone; give --rgb and --tir again")
    if setup.sizes() != sizes:
        raise InputError(f"{path} is the review of another recording; name a new one, as in `review other{SUFFIX}`")
    if option := setup.option_differing_from(stored):
        raise InputError(f"{path} was begun with another {option}; give the same, or only the review's name")
    return replace(setup, telemetry=setup.telemetry or stored.telemetry)


@contextmanager
def open_database(path: Path, setup: Setup) -> Iterator[sqlite3.Connection]:
    """Creates it if need be, and records where the recording now is."""
    text = setup.to_json(path.resolve().parent)
    if not holds_data(path):
        with staged(path) as draft, reporting_faults(path), closing(sqlite3.connect(draft)) as new, new:
            new.executescript(_SCHEMA)
            new.execute("INSERT INTO review VALUES (?, ?, 0)", (text, json.dumps(setup.sizes())))
    with closing(sqlite3.connect(path.absolute(), check_same_thread=False)) as database:
        with reporting_faults(path), database:
            if database.execute("SELECT setup FROM review").fetchone() != (text,):
                database.execute("UPDATE review SET setup = ?", (text,))
        yield database


@contextmanager
def reporting_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise InputError(
            f"{path} cannot be used ({error}); check the disk's space and the file's permissions"
        ) from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # The other kinds are our own mistakes.
            raise
        raise InputError(f"{path} is damaged or not a review ({error}); copy it again, or name another") from None


def _read_setup(path: Path) -> tuple[Setup, dict[str, int]]:
    with reporting_faults(path), closing(sqlite3.connect(path.absolute())) as database:
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise InputError(f"{path} is not a review; name another file")
        require_known_format(path, database.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION)
        text, sizes = database.execute("SELECT setup, sizes FROM review").fetchone()
    return Setup.from_json(text, path.resolve().parent), json.loads(sizes)
