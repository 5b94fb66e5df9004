"""An export that the page has asked for. The page names no path, and no file is replaced."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from itertools import chain, count

from moetrack.runtime.errors import MoETrackError
from moetrack.runtime.outputs.formats import ExportFormat
from moetrack.runtime.review.export import export
from moetrack.runtime.review.project import Project

logger = logging.getLogger("moetrack")

_ENDINGS = {"boxes": ".txt", "mot": ".mot.txt", "cvat": ".xml", "video": ".mp4", "dataset": ""}
"""Any other format's name is its suffix."""


class BackgroundExport:
    """Writes beside the review's file, and then calls `report` with the outcome."""

    def __init__(self, project: Project, form: ExportFormat, report: Callable[[str], None]) -> None:
        self.share, self.is_running, self._is_cancelled = 0.0, True, False
        self._thread = threading.Thread(target=self._write, args=(project, form, report), name="export")
        self._thread.start()

    def cancel(self) -> None:
        self._is_cancelled = True
        self._thread.join()

    def _write(self, project: Project, form: ExportFormat, report: Callable[[str], None]) -> None:
        ending = _ENDINGS.get(form, f".{form}")
        numbers = chain([""], (f"-{number}" for number in count(2)))
        names = (f"{project.path.stem}-tracks{number}{ending}" for number in numbers)
        path = next(path for name in names if not (path := project.path.absolute().with_name(name)).exists())
        try:
            export(project, path, form, range(project.length), self._progress)
            outcome = f"wrote {path}"
        except CancelledError:
            outcome = "the export was stopped, and nothing was written"
        except Exception as error:
            if not isinstance(error, MoETrackError | OSError):
                logger.exception("the export failed")
            outcome = f"nothing was written: {error}"
        self.is_running = False
        report(outcome)

    def _progress(self, share: float) -> None:
        if self._is_cancelled:
            raise CancelledError
        self.share = share
