"""`moetrack align`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.printing import print_json
from moetrack.cli.sources import SourceOptions
from moetrack.runtime.errors import InputError


@with_option_groups
def align(
    *,
    cameras: SourceOptions,
    points: Annotated[
        Path | None, typer.Option(help="Fit these rgb_x,rgb_y,tir_x,tir_y lines instead of the pictures.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The alignment, for --alignment.")] = Path("alignment.json"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find where the visible picture lies in the thermal one, and draw an overlay to check it by.

    The two sources may also be single pictures.
    """
    import cv2

    from moetrack.calibration.alignment.overlay import draw_overlay
    from moetrack.calibration.alignment.pictures import align_pictures
    from moetrack.calibration.alignment.points import align_points
    from moetrack.calibration.alignment.sampling import PAIRS, sample_pairs
    from moetrack.runtime.atomic import staged
    from moetrack.runtime.outputs.destinations import check_outputs

    sources, overlay = cameras.sources, out.parent / f"{out.stem}-overlay.png"
    if not (cameras.rgb and cameras.tir):
        raise InputError("aligning needs both cameras; give --rgb and --tir")
    pairs = sample_pairs(sources, cameras.regions, 1 if points else PAIRS)
    check_outputs([out, overlay], [*map(Path, sources.values()), *filter(None, [points])])

    sizes = [(picture.shape[1], picture.shape[0]) for picture in pairs[0]]
    fit = align_points(points, *sizes) if points else align_pictures(pairs)
    alignment = fit.alignment
    with staged(overlay) as draft:
        draft.write_bytes(cv2.imencode(".png", draw_overlay(alignment, *pairs[0]))[1].tobytes())
        alignment.save(out)

    if as_json:
        print_json(vars(alignment) | {"evidence": fit.evidence, "overlay": overlay})
        return
    roll = math.degrees(math.atan2(alignment.matrix[1][0], alignment.matrix[0][0]))
    print(f"{fit.evidence}: {alignment.zoom:.3f} thermal px for each visible one, turned by {roll:.1f} degrees")
    print(f"check that the orange edges in {overlay} lie on the grey ones, then track with --alignment {out}")
