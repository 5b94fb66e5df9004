"""Runs of every protocol that an earlier release stored give the same report, and would be carried on."""

import json
import tarfile
from pathlib import Path

import pytest

from moetrack.cli.main import app
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.jobs import plan
from moetrack.evaluation.run_folder import RunFolder


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {where: leaf for key, part in parts for where, leaf in leaves(part, (*path, key)).items()}


@pytest.mark.parametrize("protocol", ["tre", "oper", "srer", "r-ope", "anchors", "latency"])
@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_run(archive, protocol, tmp_path, monkeypatch, capsys):
    with tarfile.open(archive) as stored:
        stored.extraction_filter = getattr(tarfile, "data_filter", None)
        stored.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    run = json.loads(Path("results.json").read_text())[protocol]
    data, folder = run["arguments"].split()[0], Path(run["folder"])
    app(["score", data, str(folder), "--json", "--eao-frames", "5", "20"], standalone_mode=False)
    today, then = leaves(json.loads(capsys.readouterr().out)), leaves(run["report"])
    then["trackers", 0, "name"] = folder.name
    for where, value in then.items():
        assert today[where] == (pytest.approx(value, rel=1e-9) if isinstance(value, float) else value), where

    manifest = RunFolder.open(folder).manifest
    records, _ = plan(open_dataset(Path(data)).sequences, manifest.protocol)
    assert records == manifest.sequences and folder.name.endswith(manifest.digest()[:8])
