"""`moetrack eval`."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.cli.find import FinderOptions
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
    open_multi_tracker,
    open_tracker,
)
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, Expert

if TYPE_CHECKING:
    from moetrack.evaluation.described import DescribedTracker
    from moetrack.evaluation.jobs import Job
    from moetrack.evaluation.run_folder import Manifest
    from moetrack.evaluation.workers import Opener
    from moetrack.model.finder import Finder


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
        typer.Option(
            help="ope, tre, sre, oper, srer, r-ope, anchors, latency, mot, or words to start from descriptions.",
            show_default="the data set's",
        ),
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Latency: the camera's rate.")] = None,
    failure_overlap: Annotated[
        float | None, typer.Option(help="OPER, SRER: restart below this mean overlap.", show_default="0.5")
    ] = None,
    start_after: Annotated[
        int | None, typer.Option(min=0, help="MOT: frames from a person's entry to their start.", show_default="10")
    ] = None,
    finding: FinderOptions,
    report: ReportOptions,
) -> None:
    """Run a model on a data set and score it. After an interruption, the same command carries on."""
    from moetrack.evaluation.jobs import plan
    from moetrack.evaluation.protocols import Protocol
    from moetrack.evaluation.report.terminal import print_notes
    from moetrack.evaluation.run_folder import describe_run

    devices = [name.strip() for name in device.split(",")] * workers
    if threads is None and len(devices) > 1:
        threads = max(1, (os.cpu_count() or 1) // len(devices))
    if each_expert and expert:
        raise InputError("--each-expert runs all three experts; leave out --expert")
    experts: list[Expert | None] = [None, *EXPERTS] if each_expert else [expert]

    with report.prepared(datasets) as (study, method):
        dataset = study.dataset
        how = Protocol((protocol or dataset.layout.protocol).lower(), fps, failure_overlap, start_after)
        if not how.is_described:
            finding.refuse_without("--protocol words")
        if how.camera_fps and len(devices) > 1:
            raise InputError("latency depends on having the machine to itself; use one device and one worker")
        for one in dataset.sequences:
            one.require_cameras_of(experts[-1])
        print_notes(dataset.missing_cameras())
        records, jobs = plan(dataset.sequences, how)

        opener: Callable[..., AbstractContextManager[Any]] = open_tracker
        if how.is_described:
            opener = partial(_open_described, finding)
        elif dataset.layout.is_crowd:
            opener = open_multi_tracker
        open_on_rig = partial(opener, model, policy=policy, threads=threads, alignment=alignment, black_hot=black_hot)
        results = []
        for pinned in experts:
            name = pinned or ("selection" if each_expert else "moetrack")
            openers = [partial(open_on_rig, device=each, expert=pinned) for each in devices]
            with openers[0]() as tracker:
                manifest = describe_run(tracker.description, tracker.fingerprint, pinned, how, records)
            path = _default_folder(dataset.name, manifest) if out is None else out / name if each_expert else out
            _fill(path, manifest, jobs, openers, name, report.overwrite)
            results.append((name, path))
        report.show(study, method, results)


@contextmanager
def _open_described(
    finding: FinderOptions, model: Path | None, *, device: str, threads: int | None, **options: Any
) -> Iterator["DescribedTracker"]:
    from moetrack.evaluation.described import DescribedTracker
    from moetrack.evaluation.report.terminal import print_notes

    network = finding.open_network(device, threads)

    def finder_for(words: str) -> "Finder":
        if (read := network.shortened(words)) != words:  # A benchmark's words are not the user's to shorten.
            print_notes([f"the detector reads only {read!r} of {words!r}"])
        return finding.finder(read, network)

    open_one = partial(open_multi_tracker, model, device=device, threads=threads, **options)
    with open_one() as tracker:
        description = f"{tracker.description}, started by {network.description}"
        fingerprint = f"{tracker.fingerprint}/{finder_for('any words').fingerprint}"
    yield DescribedTracker(open_one, finder_for, description, fingerprint)


def _default_folder(dataset: str, manifest: "Manifest") -> Path:
    label = re.sub(r"\W+", "-", dataset)[:40]
    return Path("runs", f"{label}-{manifest.protocol.name}-{manifest.expert or 'selection'}-{manifest.digest()[:8]}")


def _fill(
    path: Path, manifest: "Manifest", jobs: Sequence["Job"], openers: Sequence["Opener"], name: str, overwrite: bool
) -> None:
    from moetrack.evaluation.report.terminal import printable
    from moetrack.evaluation.run_folder import RunFolder
    from moetrack.evaluation.workers import do_jobs

    truths = {job.sequence.truth_file.resolve() for job in jobs}
    for file in truths.intersection(map(Path.resolve, RunFolder(path, manifest).all_files())):
        raise InputError(f"a result would replace {file}, which is ground truth; give another --out")
    with RunFolder.claimed(path, manifest, overwrite=overwrite) as folder:
        left = [job for job in jobs if not folder.has(job.sequence.name, job.number)]
        print(printable(f"{path}: {len(left)} of {len(jobs)} runs to do, with {manifest.description}"), file=sys.stderr)
        with logged_progress(f"Tracking ({name})", sum(job.length for job in left)) as advance:
            do_jobs(folder, left, openers, advance)
