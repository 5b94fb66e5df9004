"""`moetrack eval`."""

import os
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli import reporting
from moetrack.cli.trackers import ExpertOption, ModelOption, PolicyOption, open_tracker
from moetrack.evaluation.rules import EAO_FRAMES
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, Expert


def evaluate(
    datasets: Annotated[list[Path], typer.Argument(help="A data set or one sequence. Several are scored as one.")],
    *,
    out: Annotated[Path | None, typer.Option(help="Where the results go.", show_default="a folder in runs/")] = None,
    model: ModelOption = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N; or several, as in cuda:0,cuda:1.")] = "auto",
    workers: Annotated[int, typer.Option(min=1, help="Processes on each device.")] = 1,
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
    benchmark: reporting.BenchmarkOption = None,
    sequence: reporting.SequenceOption = None,
    attributes: reporting.AttributesOption = None,
    rules: reporting.RulesOption = None,
    allowed_delay: reporting.DelayOption = 0,
    eao_frames: reporting.EaoFramesOption = EAO_FRAMES,
    as_json: reporting.JsonOption = False,
    html: reporting.HtmlOption = None,
    pictures: reporting.PicturesOption = None,
) -> None:
    """Run a model on a data set and score it. After an interruption, the same command carries on."""
    from moetrack.evaluation.datasets import open_datasets
    from moetrack.evaluation.protocols import Protocol
    from moetrack.evaluation.report.terminal import printable
    from moetrack.evaluation.run_folder import RunFolder, describe_run
    from moetrack.evaluation.study import study_dataset
    from moetrack.evaluation.workers import do_jobs, remaining_jobs

    output = reporting.Output(as_json, html, pictures)
    dataset = open_datasets(datasets, benchmark).only(sequence or [])
    method = reporting.choose_method(dataset, rules, allowed_delay, eao_frames)
    study = study_dataset(dataset, attributes)
    how = Protocol((protocol or dataset.layout.protocol).lower(), fps, failure_overlap)
    devices = [name.strip() for name in device.split(",")] * workers
    if each_expert and expert:
        raise InputError("--each-expert runs all three experts; leave out --expert")
    if how.camera_fps and len(devices) > 1:
        raise InputError("latency depends on having the machine to itself; use one device and one worker")
    experts: list[Expert | None] = [None, *EXPERTS] if each_expert else [expert]
    for one in dataset.sequences:
        one.require_cameras_of(experts[-1])

    threads = max(1, (os.cpu_count() or 1) // len(devices)) if len(devices) > 1 else None
    results = []
    for pinned in experts:
        name = pinned or ("selection" if each_expert else "moetrack")
        openers = [partial(open_tracker, model, each, pinned, policy, threads) for each in devices]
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
        with reporting.progress(f"Tracking ({name})", sum(job.length for job in jobs)) as advance:
            do_jobs(folder, jobs, openers, advance)
        results.append(replace(folder.read(dataset.sequences), name=name))
    output.show(study, results, method)
