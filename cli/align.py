"""`moetrack align`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from moetrack.runtime.result import MODALITIES

_KINDS = "a picture, a video, a folder of frames, or a live camera as for `moetrack track`"
_PARTS = "left, right, top, bottom or x,y,w,h"


def align(
    *,
    rgb: Annotated[str, typer.Option(metavar="SOURCE", envvar="MOETRACK_RGB", help=f"Visible: {_KINDS}.")],
    tir: Annotated[str, typer.Option(metavar="SOURCE", envvar="MOETRACK_TIR", help="Thermal, of the same kind.")],
    rgb_region: Annotated[str | None, typer.Option(metavar="REGION", help=f"The visible part: {_PARTS}.")] = None,
    tir_region: Annotated[str | None, typer.Option(metavar="REGION", help=f"The thermal part: {_PARTS}.")] = None,
    points: Annotated[
        Path | None, typer.Option(help="Fit these rgb_x,rgb_y,tir_x,tir_y lines instead of the pictures.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The alignment, for --alignment.")] = Path("alignment.json"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find where the visible picture lies in the thermal one, and draw an overlay to check it by."""
    import cv2

    from moetrack.calibration.alignment.overlay import draw_overlay
    from moetrack.calibration.alignment.pictures import align_pictures
    from moetrack.calibration.alignment.points import align_points
    from moetrack.calibration.alignment.sampling import PAIRS, sample_pairs
    from moetrack.runtime.atomic import staged
    from moetrack.runtime.outputs.destinations import Destinations
    from moetrack.runtime.sources.regions import Region

    overlay = out.parent / f"{out.stem}-overlay.png"
    regions = {name: Region(text) for name, text in zip(MODALITIES, (rgb_region, tir_region), strict=True) if text}
    pairs = sample_pairs({"rgb": rgb, "tir": tir}, regions, 1 if points else PAIRS)
    Destinations(out, overlay).check([Path(rgb), Path(tir), *([points] if points else [])], None)

    sizes = [(picture.shape[1], picture.shape[0]) for picture in pairs[0]]
    fit = align_points(points, *sizes) if points else align_pictures(pairs)
    alignment = fit.alignment
    with staged(overlay) as draft:
        draft.write_bytes(cv2.imencode(".png", draw_overlay(alignment, *pairs[0]))[1].tobytes())
        alignment.save(out)

    if as_json:
        print(json.dumps(alignment.model_dump() | {"evidence": fit.evidence, "overlay": str(overlay)}))
        return
    roll = math.degrees(math.atan2(alignment.matrix[1][0], alignment.matrix[0][0]))
    print(f"{fit.evidence}: {alignment.zoom:.3f} thermal px for each visible one, turned by {roll:.1f} degrees")
    print(f"check that the orange edges in {overlay} lie on the grey ones, then track with --alignment {out}")
