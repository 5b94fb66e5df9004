"""Small recordings whose every frame can be recognised."""

from fractions import Fraction

import av
import cv2
import numpy as np


def numbered_picture(number, size=(96, 64)):
    """Noise, so that it takes room in a file, under a band that spells the number in binary."""
    width, height = size
    picture = np.random.default_rng(number).integers(0, 256, (height, width, 3), np.uint8)
    for bit in range(8):
        picture[:16, 12 * bit : 12 * bit + 12] = 255 * (number >> bit & 1)
    return picture


def number_of(picture):
    picture = np.asarray(picture)
    return sum(int(picture[4:12, 12 * bit + 3 : 12 * bit + 9].mean() > 128) << bit for bit in range(8))


def write_folder(folder, pictures, suffix=".png"):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        cv2.imencode(suffix, picture)[1].tofile(folder / f"{number}{suffix}")
    return folder


def write_video(
    path, pictures, codec="libx264", pix_fmt="yuv420p", *, fps=25, times=None, sound=0, prepare=None, **options
):
    """`times` are in frames; `sound` is the length of a silent track in seconds; `prepare` is given the stream."""
    muxing = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, Fraction(fps), {"g": "10", **options})
        codec = stream.codec_context
        codec.height, codec.width = pictures[0].shape[:2]
        codec.pix_fmt = pix_fmt
        if prepare:
            prepare(stream)
        if sound:
            audio = container.add_stream("wmav2" if path.suffix == ".wmv" else "aac", 8000, layout="mono")
            audio.codec_context.bit_rate = 24_000
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode(None)])
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24" if picture.ndim == 3 else pix_fmt)
            frame.pts = times[number] if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_with_opencv(path):
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 alone leaves it off
    pictures = []
    while (picture := capture.read()[1]) is not None:
        pictures.append(picture)
    capture.release()
    return pictures
