"""The entry points. Commands import what is heavy inside their bodies, so that `--help` is instant."""

import errno
import io
import signal
import sys
from typing import Annotated, NoReturn

import typer

from moetrack.cli.align import align
from moetrack.cli.bench import bench
from moetrack.cli.demo import demo
from moetrack.cli.doctor import doctor
from moetrack.cli.eval import evaluate
from moetrack.cli.export import export
from moetrack.cli.import_ import import_checkpoint
from moetrack.cli.score import score
from moetrack.cli.track import track
from moetrack.cli.train import train
from moetrack.cli.trt_build import trt_build
from moetrack.runtime.errors import MoETrackError, install_command

EXTRA_OF_MODULE = {
    "accelerate": "train",
    "cachetools": "train",
    "huggingface_hub": "train",
    "onnx": "onnx",
    "onnxscript": "torch",
    "onnxsim": "onnx",
    "pymavlink": "mavlink",
    "serial": "mavlink",
    "tensorboard": "train",
    "torch": "torch",
    "trax": "vot",
}

app = typer.Typer(
    help="Track a target through visible and thermal video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_show_locals=False,  # a camera's address may hold a password
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"moetrack {version('moetrack')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    pass


app.command()(demo)
app.command()(track)
app.command("import")(import_checkpoint)
app.command()(export)
app.command()(score)
app.command("eval")(evaluate)
app.command()(bench)
app.command()(train)
app.command()(align)
app.command()(doctor)

trt_build_app = typer.Typer(add_completion=False)
trt_build_app.command()(trt_build)


def main() -> None:
    run_commands(app)


def trt_build_main() -> None:
    run_commands(trt_build_app)


def run_commands(commands: typer.Typer) -> None:
    """Failures that the user can mend end in one line; anything else is our fault and keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot spell is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, _unwind)
    try:
        commands()
    except MoETrackError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        remedy = "free some space" if error.errno == errno.ENOSPC else "check the path and its permissions"
        sys.exit(f"error: {cause}; {remedy}")
    except ModuleNotFoundError as error:
        if error.name == "cv2":  # On a Jetson it is JetPack's, which an environment can hide.
            sys.exit("error: this needs OpenCV; `moetrack doctor` says how to get it")
        if error.name not in EXTRA_OF_MODULE:
            raise
        sys.exit(f"error: this needs {error.name}; run: {install_command(EXTRA_OF_MODULE[error.name])}")
    finally:
        signal.signal(signal.SIGTERM, previous)


def _unwind(number: int, frame: object) -> NoReturn:
    """As Ctrl-C does, so that half-written models and workers are cleared away. A second signal kills."""
    signal.signal(number, signal.SIG_DFL)
    sys.exit(128 + number)
