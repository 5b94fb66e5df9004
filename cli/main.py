"""The entry points. Commands import what is heavy inside their bodies, so that `--help` is instant."""

import errno
import io
import sys
from typing import Annotated

import typer

from moetrack.cli.align import align
from moetrack.cli.bench import bench
from moetrack.cli.calibrate import calibrate
from moetrack.cli.demo import demo
from moetrack.cli.doctor import doctor
from moetrack.cli.eval import evaluate
from moetrack.cli.export import export
from moetrack.cli.import_ import import_checkpoint
from moetrack.cli.label import label
from moetrack.cli.passwords import refuse_misplaced_addresses
from moetrack.cli.review import review
from moetrack.cli.score import score
from moetrack.cli.signals import on_stop_signal
from moetrack.cli.track import track
from moetrack.cli.train import train
from moetrack.cli.trt_build import trt_build
from moetrack.runtime.errors import MoETrackError, install_command
from moetrack.runtime.libraries import explain_import_error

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
    "transformers": "label",
    "trax": "vot",
}

app = typer.Typer(
    help="Track targets through visible and thermal video.",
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
app.command()(review)
app.command("import")(import_checkpoint)
app.command()(export)
app.command()(calibrate)
app.command()(score)
app.command("eval")(evaluate)
app.command()(bench)
app.command()(label)
app.command()(train)
app.command()(align)
app.command()(doctor)

trt_build_app = typer.Typer(add_completion=False, pretty_exceptions_show_locals=False)
trt_build_app.command()(trt_build)


def main() -> None:
    run_commands(app)


def trt_build_main() -> None:
    run_commands(trt_build_app)


def run_commands(commands: typer.Typer) -> None:
    """Failures that the user can mend end in one line; anything else is our fault and keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot spell is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        refuse_misplaced_addresses(commands, sys.argv[1:])
        # Unwinding, as Ctrl-C does, clears away half-written models and workers.
        with on_stop_signal(lambda number: sys.exit(128 + number), ctrl_c=False):
            commands()
    except Exception as error:
        if not (message := _explained(error)):
            raise
        sys.exit(f"error: {message}")


def _explained(error: Exception) -> str | None:
    if isinstance(error, MoETrackError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        if error.name == "cv2":  # On a Jetson it is JetPack's, which an environment can hide.
            return "this needs OpenCV; `moetrack doctor` says how to get it"
        if error.name in EXTRA_OF_MODULE:
            return f"this needs {error.name}; run: {install_command(EXTRA_OF_MODULE[error.name])}"
    if broken_library := explain_import_error(error):
        return str(broken_library)
    if isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        return f"{cause}; {'free some space' if error.errno == errno.ENOSPC else 'check the path and its permissions'}"
    return None
