"""Input validation: checks the two pictures against each other."""

from collections.abc import Mapping
from dataclasses import dataclass

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size, named_size
from moetrack.runtime.pictures import Array, ColourOrder, PictureView, view_picture
from moetrack.runtime.result import MODALITIES, Modality


@dataclass(frozen=True)
class Validator:
    device: Device
    colour_order: ColourOrder
    alignment: Alignment | None
    black_hot: bool

    def view(self, rgb: Array | None, tir: Array | None) -> dict[Modality, PictureView]:
        pictures = {
            modality: view_picture(array, modality, self.colour_order)
            for modality, array in zip(MODALITIES, (rgb, tir), strict=True)
            if array is not None
        }
        for picture in pictures.values():
            self.device.admit(picture)
        return pictures

    def size_of(self, pictures: Mapping[Modality, PictureView]) -> Size:
        """Of the picture that boxes are in."""
        if not pictures:
            raise InputError("both pictures are None; pass at least one (cv2.imread gives None for an unreadable file)")
        if self.alignment:
            for modality, picture in pictures.items():
                expected = self.alignment.rgb_size if modality == "rgb" else self.alignment.tir_size
                if picture.size != expected:
                    raise InputError(
                        f"the {modality} picture is {named_size(picture.size)} but the alignment is for "
                        f"{named_size(expected)}; run `moetrack align` on the cameras as they are now set"
                    )
            return self.alignment.rgb_size
        first, *others = (picture.size for picture in pictures.values())
        if others and others[0] != first:
            raise InputError(
                f"the rgb picture is {named_size(first)} and the tir one {named_size(others[0])}; "
                "align them with `moetrack align`, and give its file as the alignment"
            )
        return first
