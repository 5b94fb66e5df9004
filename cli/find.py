"""The options that find targets by a description."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.runtime.errors import DeviceError, InputError, install_command

if TYPE_CHECKING:
    from moetrack.model.finder import Finder
    from moetrack.model.owlvit import OwlVit


def _option(text: str, default: str | bool, **settings: Any) -> Any:
    return typer.Option(help=text, show_default=default, rich_help_panel="Descriptions", **settings)


@dataclass(frozen=True, kw_only=True)
class FinderOptions:
    """How to look, whatever the words."""

    find_model: Annotated[
        str | None, _option("An OWL-ViT folder, or one on the Hugging Face Hub.", "google/owlvit-base-patch32")
    ] = None
    find_threshold: Annotated[float | None, _option("The least score of a match.", "0.1", min=0, max=1)] = None
    find_tiles: Annotated[
        int | None, _option("Tiles across the picture. More find smaller things.", "by its size, up to 4", min=1)
    ] = None
    find_device: Annotated[str | None, _option("Where the detector runs.", "as --device")] = None

    def refuse_without(self, option: str) -> None:
        """For a command that was given no description to use them on."""
        if {self.find_model, self.find_threshold, self.find_tiles, self.find_device} != {None}:
            raise InputError(f"the --find-... options do nothing without {option}; give it, or leave them out")

    def open_network(self, device: str, threads: int | None, description: str = "any words") -> "OwlVit":
        try:
            from moetrack.model.finder import check_settings
            from moetrack.model.owlvit import DEFAULT_MODEL, OwlVit
        except ModuleNotFoundError as error:
            raise DeviceError(f"descriptions need {error.name}; run: {install_command('find')}") from None
        check_settings(description, self.find_threshold, self.find_tiles)
        return OwlVit(self.find_model or DEFAULT_MODEL, device=self.find_device or device, threads=threads)

    def finder(self, description: str, network: "OwlVit") -> "Finder":
        from moetrack.model.finder import Finder

        return Finder(description, network, threshold=self.find_threshold, tiles=self.find_tiles)


@dataclass(frozen=True, kw_only=True)
class FindOptions(FinderOptions):
    find: Annotated[
        str | None, _option("Start on what these words describe, as in 'a red car'.", False, metavar="TEXT")
    ] = None

    def open_finder(self, device: str, threads: int | None) -> "Finder | None":
        """None without `--find`. It says on standard error what is in use."""
        if self.find is None:
            self.refuse_without("--find")
            return None
        finder = self.finder(self.find, self.open_network(device, threads, self.find))
        print(f"looking for {finder.description!r} with {finder.network.description}", file=sys.stderr)
        return finder
