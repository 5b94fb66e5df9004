"""Judges each camera by its first picture, so that one that connects late cannot spoil a running track."""

import logging
from collections.abc import Callable, Mapping

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.sources.pairs import Pair

logger = logging.getLogger("moetrack")


class CameraAdmission:
    """`check` raises InputError for a pair that the tracker cannot use.

    That ends a run at its start, while there is still time to mend it, and it ends a recording at any frame.
    """

    def __init__(self, check: Callable[[Decoded | None, Decoded | None], None], is_live: bool) -> None:
        self.ignored: Mapping[Modality, str] = {}
        """The cameras that were turned away, and why."""
        self._check, self._is_live = check, is_live
        self._first_pictures: dict[Modality, Decoded] = {}

    def admit(self, pair: Pair) -> Pair:
        """The pair, less the picture of a camera that is ignored."""
        new = {
            name: picture
            for name, picture in zip(MODALITIES, pair, strict=True)
            if picture is not None and name not in self._first_pictures and name not in self.ignored
        }
        if new:
            self._judge(new)
        return None if "rgb" in self.ignored else pair[0], None if "tir" in self.ignored else pair[1]

    def _judge(self, new: dict[Modality, Decoded]) -> None:
        together = self._first_pictures | new
        try:
            self._check(together.get("rgb"), together.get("tir"))
        except InputError as error:
            if not (self._is_live and self._first_pictures):
                raise
            self.ignored = dict.fromkeys(new, str(error))
            logger.warning("tracking goes on without the %s camera: %s", *new, error)
        else:
            self._first_pictures = together
