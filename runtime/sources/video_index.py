"""Lists a video's frames without decoding them, and finds the damage that FFmpeg would play past."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from moetrack.runtime.errors import InputError

_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_MATROSKA_OVERHEAD = 256
"""More bytes than this between two packets are not headers: the reader has skipped what it could not parse."""


@dataclass(frozen=True)
class VideoIndex:
    length: int
    fps: float | None
    timestamps: list[int]
    """Of each frame, in the order shown. Empty where the format does not store them and FFmpeg would guess."""
    key_frames: list[int]
    """The frames at which decoding can start."""


def damaged(path: Path | str, cause: str) -> InputError:
    return InputError(f"{path} is damaged or not a video ({cause}); copy it again, or re-encode what is left")


def index_video(container: InputContainer) -> VideoIndex:
    stream, kind = container.streams.video[0], container.format.name.split(",")[0]
    rate = stream.average_rate if kind == "mov" else stream.guessed_rate
    interval = 1 / (rate or Fraction(1))
    frames: list[tuple[int, bool]] = []
    end = 0.0
    next_byte = None
    for packet in container.demux():
        if not packet.size:
            continue
        if packet.pos is not None and kind == "matroska":
            if next_byte and packet.pos > next_byte + _MATROSKA_OVERHEAD:
                raise damaged(container.name, f"a part after frame {len(frames)} is unreadable")
            next_byte = max(next_byte or 0, packet.pos) + packet.size
        time = (packet.dts if kind == "avi" else packet.pts) or 0
        end = max(end, float(time * packet.time_base + max((packet.duration or 0) * packet.time_base, interval)))
        if packet.stream is stream and not packet.is_discard:
            if packet.is_corrupt:
                raise damaged(container.name, f"frame {len(frames)} is incomplete")
            frames.append((time, packet.is_keyframe))
    if not frames:
        raise damaged(container.name, "it holds no frames")
    _check_complete(container, kind, seconds=end + float(interval) / 2)

    shown = sorted(frames) if kind in ("mov", "matroska") else []
    return VideoIndex(
        length=len(frames),
        fps=float(rate) if rate else None,
        timestamps=[time for time, _ in shown],
        key_frames=[0, *(index for index, (_, is_key) in enumerate(shown) if is_key and index)],
    )


def _check_complete(container: InputContainer, kind: str, seconds: float) -> None:
    """Holds the file to what its header promises. Bare streams, MPEG-TS among them, promise nothing."""
    stream, path = container.streams.video[0], Path(container.name)
    if kind == "mov":
        last = stream.index_entries[len(stream.index_entries) - 1]
        whole = last.pos + last.size <= path.stat().st_size
    elif kind == "matroska":
        whole = _matroska_size(path) <= path.stat().st_size
    elif kind == "avi":  # FFmpeg shortens an AVI's duration to fit the file, but not its frame count.
        whole = seconds >= stream.frames * (stream.time_base or 0)
    else:
        whole = seconds >= (container.duration or 0) / av.time_base
    if not whole:
        raise damaged(container.name, "it is shorter than its header says")


def _matroska_size(path: Path) -> int:
    """The size in bytes that the file declares, which FFmpeg does not report. A live recording declares none: 0."""
    with path.open("rb") as file:
        head = file.read(256)
    start = head.find(_MATROSKA_SEGMENT) + len(_MATROSKA_SEGMENT)
    width = 9 - head[start].bit_length()  # An EBML number: leading zeros give its width, and all ones mean "unknown".
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[start : start + width], "big") & unknown
    return 0 if size == unknown else start + width + size
