"""Does the runs that a folder still lacks, here or in one process for each tracker."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from pydantic import BaseModel

from moetrack.evaluation.jobs import Job
from moetrack.evaluation.run_folder import RunFolder
from moetrack.runtime.errors import DeviceError, InputError, MoETrackError

Opener = Callable[[], AbstractContextManager[Any]]
"""Gives a tracker of the kind that the jobs need. Must survive pickling if there are several."""
_Finished = tuple[str, BaseModel]


def do_jobs(folder: RunFolder, jobs: Sequence[Job], openers: Sequence[Opener], on_frame: Callable[[], None]) -> None:
    """Each run is saved as it ends, so an interruption loses only those under way."""
    openers, fingerprint = openers[: len(jobs)], folder.manifest.fingerprint
    if len(openers) == 1:
        with openers[0]() as tracker:
            _check_tracker(tracker, fingerprint)
            for job in jobs:
                folder.write(job.sequence.name, job.number, *job.do(tracker, on_frame))
        return
    with closing(_in_processes(jobs, openers, fingerprint, on_frame)) as finished:
        for job, result in finished:
            folder.write(job.sequence.name, job.number, *result)


def _check_tracker(tracker: Any, fingerprint: str) -> None:
    if tracker.fingerprint != fingerprint:
        raise InputError("the devices would run different models, or the model just changed; use one kind of device")


def _in_processes(
    jobs: Sequence[Job], openers: Sequence[Opener], fingerprint: str, on_frame: Callable[[], None]
) -> Generator[tuple[Job, _Finished], None, None]:
    """Plain pipes, because a pool cannot stop a worker mid-run, and its workers outlive a killed parent."""
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
    waiting = sorted(jobs, key=lambda job: job.length)  # The longest go first, so that all end together.
    busy: dict[Connection, Job] = {}
    processes = []

    def assign(pipe: Connection) -> None:
        busy[pipe] = job = waiting.pop()
        pipe.send(replace(job, sequence=replace(job.sequence)))  # type: ignore[arg-type]  # Without its caches.

    try:
        for opener in openers:
            ours, theirs = context.Pipe()
            processes.append(process := context.Process(target=_work, args=(opener, fingerprint, theirs), daemon=True))
            _start_deaf_to_ctrl_c(process)
            theirs.close()
            assign(ours)
        while busy:
            ready = wait(list(busy))
            for pipe in [pipe for pipe in busy if pipe in ready]:
                message = _receive(pipe, busy[pipe])
                if message is None:
                    on_frame()
                    continue
                yield busy.pop(pipe), message
                if waiting:
                    assign(pipe)
    finally:
        for process in processes:
            process.terminate()
            process.join()


def _start_deaf_to_ctrl_c(process: BaseProcess) -> None:
    """We take Ctrl-C, and end the workers. They inherit this, so that it holds while they are still importing."""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, previous)


def _receive(pipe: Connection, job: Job) -> _Finished | None:
    try:
        message: _Finished | Exception | None = pipe.recv()
    except (EOFError, ConnectionError):
        raise DeviceError(f"a worker died on {job.sequence.name}; if memory ran out, use fewer --workers") from None
    if isinstance(message, Exception):
        raise message
    return message


def _work(opener: Opener, fingerprint: str, pipe: Connection) -> None:
    """Sends None for each frame, then the result, or an error that the user can mend."""
    with suppress(EOFError, ConnectionError):
        try:
            with opener() as tracker:
                _check_tracker(tracker, fingerprint)
                while True:
                    pipe.send(pipe.recv().do(tracker, lambda: pipe.send(None)))
        except (MoETrackError, OSError) as error:
            pipe.send(error)
