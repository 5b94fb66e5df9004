import pytest

from moetrack.cli.main import app


@pytest.fixture
def moetrack(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, from the test's own folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        app([str(argument) for argument in arguments], standalone_mode=False)
        return capsys.readouterr()

    return run
