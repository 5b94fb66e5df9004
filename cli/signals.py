"""The signals that ask a command to end: Ctrl-C, a service manager's, and a closed terminal's."""

import os
import signal
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def on_stop_signal(stop: Callable[[int], object], *, ctrl_c: bool = True) -> Iterator[list[int]]:
    """Calls `stop` with the first signal's number, and yields a list that then holds it.

    A second Ctrl-C or SIGTERM kills. A second SIGHUP does not, since the shell and the kernel each send one.
    """
    killers = [signal.SIGTERM, signal.SIGINT] if ctrl_c else [signal.SIGTERM]
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    caught: list[int] = []

    def handle(number: int, frame: object) -> None:
        if number == signal.SIGHUP:
            _leave_terminal()
        if not caught:
            caught.append(number)
            for killer in killers:
                signal.signal(killer, signal.SIG_DFL)
            stop(number)

    previous = {number: signal.signal(number, handle) for number in killers + [signal.SIGHUP] * (not under_nohup)}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if number == signal.SIGHUP and caught else handler)


def _leave_terminal() -> None:
    """Printing to a terminal that has gone would raise, in the middle of closing the files."""
    for descriptor in (1, 2):
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            if stat.S_ISCHR(os.fstat(descriptor).st_mode):
                os.dup2(nowhere.fileno(), descriptor)
