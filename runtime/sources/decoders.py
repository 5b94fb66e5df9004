"""Finds the machine's hardware video decoder."""

import ctypes
import logging
import platform
from functools import cache
from typing import TYPE_CHECKING, Final, Literal

if TYPE_CHECKING:
    from av.codec.hwaccel import HWAccel

logger = logging.getLogger("moetrack")

Decoder = Literal["NVDEC", "nvv4l2decoder"]
NVDEC: Final = "NVDEC"
"""A desktop GPU's decoder, which FFmpeg drives."""
JETSON: Final = "nvv4l2decoder"
"""A Jetson's decoder, which only GStreamer drives."""


class DecoderFailure(ConnectionError):
    """The hardware cannot decode a source that the CPU perhaps can."""


def hardware_decoder() -> Decoder | None:
    if "tegra" in platform.release():
        return JETSON
    try:
        ctypes.CDLL("libnvcuvid.so.1")  # The driver's library, which FFmpeg loads by this name.
    except OSError:
        return None
    return NVDEC


@cache
def nvdec() -> "HWAccel":
    """Raises DecoderFailure if the GPU cannot be used. Inside `av.open` that would look like a fault of the source."""
    import av
    from av.codec.hwaccel import HWAccel

    hardware = HWAccel("cuda", allow_software_fallback=False)  # FFmpeg would not say that it had fallen back.
    try:
        av.CodecContext.create("h264", "r", hardware)
    except av.FFmpegError as error:
        raise DecoderFailure(f"CUDA cannot be started ({error.strerror})") from None
    return hardware


def announce(source: str, decoder: Decoder | None) -> None:
    logger.warning("%s is decoded by %s", source, decoder or "the CPU")


def warn_of_fallback(source: str, decoder: Decoder, cause: str) -> None:
    logger.warning("%s is decoded by the CPU, not %s: %s", source, decoder, cause)
