import json
from pathlib import Path

import pytest

from support.archives import FORMATS, unpack_release

RELEASES = sorted(archive.name.removesuffix(".tar.xz") for archive in FORMATS.glob("*.tar.xz"))


@pytest.fixture(params=RELEASES)
def stored(request, tmp_path, monkeypatch):
    """Fills the current folder with what a release wrote, and returns the commands and results that go with it."""
    unpack_release(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("results.json").read_text())
