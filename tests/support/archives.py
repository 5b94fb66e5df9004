"""The examples of stored files that each release left in tests/formats."""

import tarfile

from support.shared import CHECKOUT

FORMATS = CHECKOUT / "tests/formats"


def unpack_release(release, folder):
    with tarfile.open(FORMATS / f"{release}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder
