"""`moetrack bench`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.trackers import DeviceOption, ThreadsOption
from moetrack.runtime.errors import InputError

SMALLEST_SIDE, LARGEST_SIDE = 64, 4096


def bench(
    models: Annotated[
        list[Path] | None,
        typer.Argument(help="Models to time. The baselines are of the first.", show_default="the built-in model"),
    ] = None,
    *,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    frames: Annotated[int, typer.Option(min=1, help="To time for each row.")] = 200,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of the generated pictures.")] = "640x480",
    one_camera: Annotated[bool, typer.Option("--one-camera", help="Also time each model without thermal.")] = False,
    blind: Annotated[bool, typer.Option("--blind", help="Also time the default policy with thermal blind.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for bench.md, bench.json and bench.png.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Time whole frames, pictures in to box out, beside PyTorch and a plain port."""
    from rich.console import Console

    from moetrack.benchmarks import report
    from moetrack.benchmarks.comparison import compare
    from moetrack.benchmarks.variants import choose_variants

    picture_size = _parse_size(size)
    if out and out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give a folder for the report")
    with Console(stderr=True).status("Opening") as status:
        field = choose_variants(models or [None], device, threads, one_camera=one_camera, blind=blind)
        comparison = compare(field, picture_size, frames, threads, status.update)
    typer.echo(report.as_json(comparison) if as_json else report.as_text(comparison))
    if out:
        report.write_report(comparison, out)


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]+)x([0-9]+)", text)
    if not match or not all(SMALLEST_SIDE <= int(side) <= LARGEST_SIDE for side in match.groups()):
        raise InputError(f"--size is {text!r}; give sides of {SMALLEST_SIDE} to {LARGEST_SIDE} px, as in 1920x1080")
    return int(match[1]), int(match[2])
