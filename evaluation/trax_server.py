"""Lets vot-toolkit drive a tracker."""

from pathlib import Path

import trax

from moetrack.evaluation.runner import AnyTracker
from moetrack.runtime.sources.folder import read_picture


def serve_trax(tracker: AnyTracker, *, thermal: bool = True) -> None:
    """Answers on standard input and output until the client quits. A lost target is an empty rectangle."""
    channels = ["color", "ir"] if thermal else ["color"]
    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], channels, tracker_name="moetrack") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            pictures = {channel: read_picture(Path(request.image[channel].path())) for channel in channels}
            rgb, tir = pictures["color"], pictures.get("ir")
            if request.type == trax.TraxStatus.INITIALIZE:
                box, confidence = request.objects[0][0].bounds(), 1.0
                tracker.init(rgb, tir, box)
            else:
                result = tracker.update(rgb, tir)
                box, confidence = result.box or (0, 0, 0, 0), result.confidence
            server.status([(trax.Rectangle.create(*box), {"confidence": confidence})])
