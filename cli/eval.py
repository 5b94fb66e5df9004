"""`moetrack eval`."""

import os
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.printing import logged_progress
from moetrack.cli.reporting import ReportOptions
from moetrack.cli.trackers import (
    AlignmentOption,
    BlackHotOption,
    ExpertOption,
    ModelOption,
    PolicyOption,
    ThreadsOption,
    open_tracker,
)
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, Expert


@with_option_groups
def evaluate(
    datasets: Annotated[list[Path], typer.Argument(help="A data set or one sequence. Several are scored as one.")],
    *,
    out: Annotated[Path | None, typer.Option(help="Where the results go.", show_default="a folder in runs/")] = None,
    model: ModelOption = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N; or several, as in cuda:0,cuda:1.")] = "auto",
    workers: Annotated[int, typer.Option(min=1, help="Processes on each device.")] = 1,
    threads: ThreadsOption = None,
    alignment: AlignmentOption = None,
    black_hot: BlackHotOption = False,
    expert: ExpertOption = None,
    each_expert: Annotated[bool, typer.Option("--each-expert", help="Also run each expert alone.")] = False,
    policy: PolicyOption = "field",
    protocol: Annotated[
        str | None,
        typer.Option(help="ope, tre, sre, oper, srer, r-ope, anchors or latency.", show_default="ope; VOT: anchors"),
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Latency: the camera's rate.")] = None,
    failure_overlap: Annotated[
        float | None, typer.Option(help="OPER, SRER: restart below this mean overlap.", show_default="0.5")
    ] = None,
    report: ReportOptions,
) -> None:
    """Run a model on a data set and score it. After an interruption, the same command carries on."""
    from moetrack.evaluation.protocols import Protocol
    from moetrack.evaluation.report.terminal import printable
    from moetrack.evaluation.run_folder import RunFolder, describe_run
    from moetrack.evaluation.workers import do_jobs, remaining_jobs

    study, method = report.prepare(datasets)
    dataset = study.dataset
    how = Protocol((protocol or dataset.layout.protocol).lower(), fps, failure_overlap)
    devices = [name.strip() for name in device.split(",")] * workers
    if each_expert and expert:
        raise InputError("--each-expert runs all three experts; leave out --expert")
    if how.camera_fps and len(devices) > 1:
        raise InputError("latency depends on having the machine to itself; use one device and one worker")
    experts: list[Expert | None] = [None, *EXPERTS] if each_expert else [expert]
    for one in dataset.sequences:
        one.require_cameras_of(experts[-1])
    for note in dataset.missing_cameras():
        print(f"note: {printable(note)}", file=sys.stderr)

    if threads is None and len(devices) > 1:
        threads = max(1, (os.cpu_count() or 1) // len(devices))
    open_on_rig = partial(open_tracker, alignment=alignment, black_hot=black_hot)
    results = []
    for pinned in experts:
        name = pinned or ("selection" if each_expert else "moetrack")
        openers = [partial(open_on_rig, model, each, pinned, policy, threads) for each in devices]
        with openers[0]() as tracker:
            manifest = describe_run(tracker.description, tracker.fingerprint, pinned, how, dataset.sequences)
        if out is None:
            label = re.sub(r"\W+", "-", dataset.name)[:40]
            path = Path("runs", f"{label}-{how.name}-{pinned or 'selection'}-{manifest.digest()[:8]}")
        else:
            path = out / name if each_expert else out
        folder = RunFolder.claim(path, manifest)
        jobs = remaining_jobs(folder, dataset.sequences)
        runs = sum(record.runs for record in manifest.sequences.values())
        print(printable(f"{path}: {len(jobs)} of {runs} runs to do, with {manifest.description}"), file=sys.stderr)
        with logged_progress(f"Tracking ({name})", sum(job.length for job in jobs)) as advance:
            do_jobs(folder, jobs, openers, advance)
        results.append(replace(folder.read(dataset.sequences), name=name))
    report.show(study, results, method)
