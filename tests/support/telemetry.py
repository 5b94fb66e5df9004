"""Telemetry files, and telemetry that never changes."""

import csv

from moetrack.geo import Pose, Telemetry

POSE = {"latitude": 0, "longitude": 10, "height": 100, "yaw": 0, "pitch": -90, "field_of_view": 90}


class Hovering(Telemetry):
    def __init__(self, **changes):
        self.pose = Pose(**POSE | changes)

    def pose_at(self, time):
        return self.pose


def write_subtitles(path, texts, seconds=1.0):
    def clock(time):
        return f"00:{int(time // 60):02}:{time % 60:06.3f}".replace(".", ",")

    cues = (f"{n + 1}\n{clock(n * seconds)} --> {clock((n + 1) * seconds)}\n{text}\n\n" for n, text in enumerate(texts))
    path.write_text("".join(cues), encoding="utf-8")
    return path


def enterprise_cue(latitude=47.5, longitude=8.5, yaw=90.0, pitch=-60.0, lens="[focal_len: 24.00] [dzoom_ratio: 1.00]"):
    return (
        f'<font size="28">FrameCnt: 1, DiffTime: 33ms\n2024-05-01 10:00:00.000\n{lens}, [latitude: {latitude}] '
        f"[longitude: {longitude}] [rel_alt: 100.000 abs_alt: 530.000] [gb_yaw: {yaw} gb_pitch: {pitch} gb_roll: 0.0] "
        "</font>"
    )


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
