"""The folder that `label` fills: a track in each subfolder, a manifest of the work done, and the contact sheet."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import jinja2
from pydantic import Field

from moetrack.runtime.atomic import staged
from moetrack.runtime.errors import InputError
from moetrack.runtime.record import Record
from moetrack.training.labelling.footage import MANIFEST, Clip, Excerpt, Pictures
from moetrack.training.labelling.labeller import Track
from moetrack.training.labelling.track_folder import (
    FORMAT_VERSION,
    PREVIEW,
    RECORD,
    TrackRecord,
    read_stored,
    write_track,
)

SHEET = "contact-sheet.html"
STRUCK_OUT = ".struck-out"
"""The reader of data sets skips hidden folders."""


class Settings(Record):
    """What must not change when a run is resumed."""

    teacher: str
    student: str | None
    alignment: str | None = None
    black_hot: bool = False


class ClipProgress(Record):
    fingerprint: str
    done: list[int] = Field(default_factory=list)
    """The first frame of each excerpt that has been labelled."""


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    settings: Settings
    clips: dict[str, ClipProgress] = Field(default_factory=dict)


class DatasetFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self._manifest = path, manifest

    @classmethod
    def existing(cls, path: Path) -> "DatasetFolder":
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} was not made by `moetrack label`; give the folder that holds {SHEET}")
        return cls(path, read_stored(path / MANIFEST, Manifest))

    @classmethod
    def for_run(cls, path: Path, settings: Settings, clips: Sequence[Clip], *, overwrite: bool) -> "DatasetFolder":
        """A new data set, or the one that these settings began. Clips may have been added. Nothing is written yet."""
        if (path / MANIFEST).is_file():
            manifest = read_stored(path / MANIFEST, Manifest)
        elif path.is_file() or (not overwrite and any(path.glob("[!.]*"))):
            remedy = "give a new or empty folder" + ("" if path.is_file() else ", or --overwrite to write into it")
            raise InputError(f"{path} holds something other than model-labelled tracks; {remedy}")
        else:
            manifest = Manifest(settings=settings)
        if changed := [name for name, value in settings if getattr(manifest.settings, name) != value]:
            name = changed[0].replace("_", "-")
            raise InputError(f"{path} was labelled with another {name} setting; repeat its command, or change --out")
        for clip in clips:
            fingerprint = clip.fingerprint()
            if manifest.clips.setdefault(clip.name, ClipProgress(fingerprint=fingerprint)).fingerprint != fingerprint:
                raise InputError(f"{path} has labels of another clip called {clip.name}; rename it, or change --out")
        return cls(path, manifest)

    def is_done(self, excerpt: Excerpt) -> bool:
        # A run may have been killed between writing the tracks and the manifest.
        has_track = any((place / _name(excerpt, 1) / RECORD).exists() for place in (self.path, self.path / STRUCK_OUT))
        return has_track or excerpt.frames.start in self._manifest.clips[excerpt.clip.name].done

    def add(self, excerpt: Excerpt, pictures: Pictures, tracks: Sequence[Track], *, overwrite: bool) -> None:
        with ExitStack() as drafts:  # They are renamed together, and the first track last.
            for number, track in enumerate(tracks, 1):
                folder = self.path / _name(excerpt, number)
                if folder.exists() and not overwrite and not (folder / RECORD).exists():
                    raise InputError(f"{folder} is in the way of a track; move it, or give --overwrite to replace it")
                draft = drafts.enter_context(staged(folder))
                write_track(draft, track, excerpt, pictures, self._manifest.settings.teacher)
        self._manifest.clips[excerpt.clip.name].done.append(excerpt.frames.start)
        self.write_manifest()

    def write_manifest(self) -> None:
        with staged(self.path / MANIFEST) as draft:
            draft.write_text(self._manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def tracks(self, *, struck_out: bool = False) -> dict[str, TrackRecord]:
        files = sorted((self.path / STRUCK_OUT if struck_out else self.path).glob(f"[!.]*/{RECORD}"))
        return {file.parent.name: read_stored(file, TrackRecord) for file in files}

    def review(self, strike: Sequence[str], restore: Sequence[str]) -> None:
        """Struck-out tracks are moved aside, and not deleted. Repeating a command changes nothing."""
        kept, struck = self.tracks(), self.tracks(struck_out=True)
        if unknown := {*strike, *restore} - {*kept, *struck}:
            raise InputError(f"{self.path} has no track called {min(unknown)}; copy its name from {SHEET}")
        if both := {*strike} & {*restore}:
            raise InputError(f"{min(both)} is given to both --strike and --restore; give it to one")
        (self.path / STRUCK_OUT).mkdir(exist_ok=True)
        for name in kept.keys() & strike:
            (self.path / name).rename(self.path / STRUCK_OUT / name)
        for name in struck.keys() & restore:
            (self.path / STRUCK_OUT / name).rename(self.path / name)

    def write_sheet(self) -> None:
        source = Path(__file__).with_name("contact_sheet.html.jinja").read_text(encoding="utf-8")
        page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
            name=self.path.resolve().name,
            teacher=self._manifest.settings.teacher,
            groups={".": self.tracks(), STRUCK_OUT: self.tracks(struck_out=True)},
            preview=PREVIEW,
        )
        with staged(self.path / SHEET) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")


def _name(excerpt: Excerpt, number: int) -> str:
    return f"{excerpt.clip.name}-{excerpt.frames.start:06}-{number}"
