"""`moetrack align`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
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
    overwrite: OverwriteOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find where the visible picture lies in the thermal one, and draw an overlay to check it by.

    The two sources may also be single pictures.
    """
    import cv2

    from moetrack.calibration.alignment.overlay import draw_overlay
    from moetrack.calibration.alignment.pictures import align_pictures
    from moetrack.calibration.alignment.points import align_points
    from moetrack.calibration.alignment.sampling import PAIRS, find_insets, read_stills, sample_pairs
    from moetrack.runtime.atomic import staged
    from moetrack.runtime.claims import claimed
    from moetrack.runtime.outputs.destinations import check_outputs
    from moetrack.runtime.sources.files import is_one_picture

    overlay = out.parent / f"{out.stem}-overlay.png"
    if not (cameras.rgb and cameras.tir):
        raise InputError("aligning needs both cameras; give --rgb and --tir")
    paths = {name: Path(source) for name, source in cameras.sources.items()}
    if all(map(is_one_picture, paths.values())):
        pairs = [read_stills(paths, cameras.regions)]
    else:
        with cameras.open_feed() as feed:
            pairs = sample_pairs(feed, 1 if points else PAIRS)
    check_outputs([out, overlay], [*paths.values(), *filter(None, [points])])

    with claimed([out, overlay], "align", overwrite=overwrite):
        if points:
            fit = align_points(points, *((picture.shape[1], picture.shape[0]) for picture in pairs[0]))
        else:
            is_one_source = paths["rgb"].resolve() == paths["tir"].resolve()
            fit = align_pictures(pairs, find_insets(pairs[0], cameras.regions) if is_one_source else {})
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
