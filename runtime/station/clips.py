"""The videos that a ground station's record button starts and stops."""

import logging
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic

from moetrack.runtime.claims import claimed
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.recorder import Recorder
from moetrack.runtime.outputs.view import View

logger = logging.getLogger("moetrack")


class ClipRecorder:
    """A sink that writes capture.mp4, capture-2.mp4 and so on into `folder`.

    Files are opened and closed on a thread of its own, so that a slow disk holds up neither tracking nor the link.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="clips")
        self._stack = ExitStack()
        self._recorder: Recorder | None = None
        self._started = 0.0

    def __call__(self, view: View) -> None:
        if recorder := self._recorder:
            recorder(view)

    @property
    def seconds(self) -> float | None:
        """The length of the clip that is being recorded, if there is one."""
        recorder = self._recorder
        return monotonic() - self._started if recorder and not recorder.video_has_failed else None

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(next(filter(Path.exists, (self._folder, *self._folder.absolute().parents)))).free

    def start(self, first: View) -> Future[None]:
        return self._worker.submit(self._start, first)

    def stop(self) -> Future[None]:
        return self._worker.submit(self._stop)

    def close(self) -> None:
        self._worker.shutdown()
        self._stop()

    def _start(self, first: View) -> None:
        if self.seconds is not None:  # A command is sent again if its acknowledgement is lost.
            return
        try:
            self._stop()
            names = Destinations(video=self._folder / "capture.mp4").beside_earlier_runs()
            claim = self._stack.enter_context(claimed(names.paths, None))
            recorder = self._stack.enter_context(closing(Recorder(names, claim)))
            recorder(first)
        except (InputError, OSError) as error:
            logger.warning("the ground station's recording cannot start: %s", error)
            raise
        logger.warning("recording to %s", names.video)
        self._started, self._recorder = monotonic(), recorder

    def _stop(self) -> None:
        self._recorder = None
        self._stack.close()
