"""Files that are written whole, on a disk with no room."""

import errno
from pathlib import Path
from types import SimpleNamespace

import pytest

from moetrack import InputError
from moetrack.runtime.atomic import staged
from moetrack.runtime.backends.tensorrt_cache import KernelCache


@pytest.fixture(autouse=True)
def full_disk(monkeypatch):
    def refuse(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)


def test_the_file_is_named_and_its_earlier_version_stays(tmp_path):
    (kept := tmp_path / "kept").write_text("earlier")
    with pytest.raises(InputError, match=r"no room for .*kept;"), staged(kept) as draft:
        draft.write_bytes(b"later")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_the_kernel_cache_only_warns(caplog):
    library = SimpleNamespace(product="TensorRT", version="10.3")
    KernelCache(library, None).save(SimpleNamespace(serialize=lambda: b"timings"))
    assert "kernels cannot be cached" in caplog.text
