"""An RTSP camera. FFmpeg receives its stream, and the machine's hardware decodes it if it can."""

from collections.abc import Generator
from contextlib import closing
from threading import Event
from time import monotonic

from av.container import InputContainer

from moetrack.runtime.sources.conversion import Packet
from moetrack.runtime.sources.decoders import JETSON, NVDEC, Decoder, DecoderFailure, announce, nvdec, warn_of_fallback
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.jetson import JetsonDecoder
from moetrack.runtime.sources.live_stream import SILENT, connect, decode
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT

# Over UDP a lost packet smears the picture until the next key frame. Probing would hold back the first seconds.
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1", "fpsprobesize": "0"}


class RtspReader:
    """Each call is one connection. Hardware that fails before it has given a picture is given up for the CPU."""

    def __init__(self, url: str, name: str, decoder: Decoder | None) -> None:
        self._url, self._name, self._decoder = url, name, decoder
        self._jetson = JetsonDecoder()
        self._has_decoded = self._is_announced = False

    def __call__(self, closing_event: Event) -> Generator[TimedPicture, None, None]:
        try:
            with closing(self._pictures(closing_event)) as pictures:
                for picture in pictures:
                    if not self._is_announced:
                        announce(self._name, self._decoder)
                    self._has_decoded = self._is_announced = True
                    yield picture
        except DecoderFailure as failure:
            if self._has_decoded or self._decoder is None or closing_event.is_set():
                raise
            warn_of_fallback(self._name, self._decoder, str(failure))
            self._decoder, self._is_announced = None, True
            yield from self(closing_event)

    def _pictures(self, closing_event: Event) -> Generator[TimedPicture, None, None]:
        if self._decoder == JETSON:
            return self._jetson.decode(self._packets(), closing_event)
        return decode(self._packets(), on_hardware=self._decoder == NVDEC)

    def _packets(self) -> Generator[Packet, None, None]:
        hardware = nvdec() if self._decoder == NVDEC else None
        with connect(self._url, "rtsp", _OPTIONS, OPEN_TIMEOUT, hardware) as container:
            yield from _demux(container)


def _demux(container: InputContainer) -> Generator[Packet, None, None]:
    asked = monotonic()
    for packet in container.demux(container.streams.video[0]):
        if monotonic() - asked >= SILENCE_TIMEOUT:  # On a timeout FFmpeg first hands over what its parser held.
            raise ConnectionError(SILENT)
        if packet.size:
            yield packet
        asked = monotonic()
