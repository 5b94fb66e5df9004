import json
import os
import signal
from functools import partial
from pathlib import Path

import pytest
from pytest import approx

from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.jobs import plan
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.run_folder import MANIFEST, RunFolder, describe_run
from moetrack.evaluation.workers import do_jobs
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.errors import DeviceError, InputError
from moetrack.runtime.locks import exclusive
from moetrack.runtime.synthetic.scene import aerial_scene
from support.commands import succeed
from support.scripted import Scripted, sliding, write_rows, write_sequence
from support.videos import numbered_picture, write_folder


@pytest.fixture
def script(monkeypatch):
    """The settings of the trackers that `eval` opens. Alone, the thermal expert is the one that follows the target."""
    settings = {"calls": []}

    def open_tracker(model, device, expert, policy, threads, **cameras):
        step = {"rgb": (0, 0), "fused": (0.5, 0)}.get(expert, (1, 0))
        return Scripted(step, f"{model} {expert} {policy}", expert=expert, **settings)

    monkeypatch.setattr("moetrack.cli.eval.open_tracker", open_tracker)
    return settings


@pytest.fixture
def evaluate(moetrack, script):
    write_sequence(Path("data/a"), sliding(4))
    write_sequence(Path("data/b"), sliding(25))
    return lambda *arguments: json.loads(moetrack("eval", "data", "--json", *arguments).out)


def contents(folder):
    return {path.relative_to(folder): path.read_text() for path in Path(folder).rglob("*.txt")}


def test_results_are_plain_files_and_score_the_same_later(evaluate, moetrack):
    report = evaluate("--out", "run")
    assert Path("run/a.txt").read_text() == "10,10,10,20\n11,10,10,20\n12,10,10,20\n13,10,10,20\n"
    assert (report["precision"], report["success"], report["won_rgb"]) == approx((100, 2000 / 21, 100 / 3))
    later = json.loads(moetrack("score", "data", "run", "--json").out)
    assert later["trackers"][0] == report["trackers"][0] | {"name": "run"}


@pytest.mark.parametrize(
    ("options", "runs", "figure"),
    [
        (["tre"], 1 + 6, "success"),
        (["sre"], 24, "success"),
        (["oper"], 2, "failures_per_1000_frames"),
        (["srer"], 14, "failures_per_1000_frames"),
        (["r-ope"], 2, "r_ope_robustness"),
        (["anchors"], 4, "eao"),
        (["latency", "--fps", "30"], 2, "frames_skipped"),
    ],
)
def test_every_protocol_runs_and_reports(evaluate, options, runs, figure):
    assert figure in evaluate("--out", "run", "--html", "page.html", "--protocol", *options)
    assert len(contents("run")) == runs
    assert Path("page.html").read_text().count('class="sequence"') == 2


def test_an_interrupted_run_carries_on(evaluate, script, moetrack):
    script["fails_on"] = 10
    with pytest.raises(InputError, match="b, frame 11"):
        evaluate("--out", "run")
    with pytest.raises(InputError, match="no results for b; run moetrack eval again"):
        moetrack("score", "data", "run")
    script.update(fails_on=None, calls=[])
    evaluate("--out", "run")
    assert len(script["calls"]) == 25
    evaluate("--out", "fresh")
    assert contents("run") == contents("fresh")


@pytest.mark.parametrize(
    "other", [["--model", "m"], ["--policy", "paper"], ["--expert", "rgb"], ["--protocol", "oper"]]
)
def test_other_settings_never_share_a_folder(evaluate, other):
    evaluate("--out", "run")
    before = contents("run")
    with pytest.raises(InputError, match="run holds results of another"):
        evaluate("--out", "run", *other)
    assert contents("run") == before
    for options in ([], other, []):
        evaluate(*options)
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.parametrize("change", ["boxes", "pictures"])
def test_other_data_of_the_same_name_is_noticed(evaluate, change):
    evaluate("--out", "run")
    if change == "boxes":
        write_rows(Path("data/a/groundtruth.txt"), sliding(4, step=2))
    else:
        write_folder(Path("new"), [numbered_picture(0, (96, 65))]).joinpath("0.png").replace("data/a/tir/2.png")
    with pytest.raises(InputError, match="other pictures or boxes for a"):
        evaluate("--out", "run")


def test_a_folder_of_the_users_is_left_alone(evaluate):
    write_rows(Path("mine/a.txt"), ["precious"])
    with pytest.raises(InputError, match="mine is in use"):
        evaluate("--out", "mine")
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious\n"]


def test_a_file_that_the_user_added_to_a_run_is_replaced_only_when_asked(evaluate):
    evaluate("--out", "run", "--sequence", "a")
    mine, notes = (write_rows(Path("run", name), ["precious"]) for name in ("b.txt", "notes.txt"))
    with pytest.raises(InputError, match=r"b\.txt is not a result of this run"):
        evaluate("--out", "run")
    assert mine.read_text() == "precious\n"
    assert evaluate("--out", "run", "--overwrite")["precision"] == 100
    assert notes.read_text() == "precious\n"


def test_overwrite_discards_the_results_of_other_settings_whole(evaluate):
    evaluate("--out", "run", "--protocol", "sre")
    evaluate("--out", "run", "--expert", "rgb", "--sequence", "a", "--overwrite")
    assert contents("run") == {Path("a.txt"): "10,10,10,20\n" * 4}


def test_not_even_overwrite_replaces_the_truth(moetrack, script):
    truth = write_sequence(Path("groundtruth"), sliding(2)).truth_file
    for output in ("--out=groundtruth", f"--html={truth}"):
        with pytest.raises(InputError, match=r"ground truth|damage an input"):
            moetrack("eval", "groundtruth", output, "--overwrite")


@pytest.mark.parametrize("option", ["--out", "--html"])
def test_a_second_run_on_one_output_is_refused(evaluate, script, option):
    with exclusive(Path("taken")), pytest.raises(InputError, match="another run is writing taken"):
        evaluate(option, "taken")
    assert not script["calls"]


def test_sequences_labelled_by_a_model_are_pointed_out(evaluate):
    Path("data/a/model-labelled.json").write_text("{}")
    assert evaluate()["notes"][0].startswith("1 of 2 sequences are model-labelled")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (MANIFEST, '{"format": 2}', "newer moetrack"),
        (MANIFEST, "[]", "damaged"),
        ("details/a.json", '{"format": 1, "fra', "damaged"),
        ("a.txt", "1,2,3,4\n", "does not have its run's 4 rows"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(evaluate, file, text, message):
    evaluate("--out", "run")
    Path("run", file).write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate("--out", "run")


def test_a_folder_of_format_1_opens(moetrack):
    write_rows(Path("a/groundtruth.txt"), sliding(2))
    write_rows(Path("run/a.txt"), sliding(2))
    manifest = """{"format": 1, "release": "0.1.0", "description": "", "fingerprint": "f", "expert": null,
        "protocol": {"name": "ope", "camera_fps": null, "failure_overlap": null}, "machine": null,
        "sequences": {"a": {"digest": "d", "frames": 2, "runs": 1}}}"""
    details = """{"format": 1, "frames": [0, 2, 1], "given": [0], "confidence": [null, 0.9], "expert": [null, "tir"],
        "seconds": [null, 0.02]}"""
    write_rows(Path("run/moetrack-run.json"), [manifest])
    write_rows(Path("run/details/a.json"), [details])
    report = json.loads(moetrack("score", "a", "run", "--json").out)
    assert (report["precision"], report["won_tir"], report["fps"]) == (100, 100, 50)


def test_each_expert_against_selection(evaluate, moetrack):
    report = evaluate("--each-expert", "--out", "run")
    success = {one["name"]: one["success"] for one in report["trackers"]}
    assert success["rgb"] < success["fused"] < success["tir"] == success["selection"]
    ours = report["modality_balance"]["success"][0]
    assert (ours["dataset"], ours["gap"]) == ("data", approx(100 - 100 * success["rgb"] / success["tir"]))
    table = moetrack("score", "data", *sorted(Path("run").iterdir())).out
    assert ["tir", "2", f"{success['tir'] - success['fused']:.1f}"] in [line.split() for line in table.splitlines()]


def test_a_missing_camera_stops_the_run_before_it_starts(evaluate, script):
    write_sequence(Path("data/c"), sliding(2), cameras=["rgb"])
    with pytest.raises(InputError, match="c has no tir pictures"):
        evaluate("--each-expert")
    assert not script["calls"]


def test_a_camera_under_an_unknown_name_is_pointed_out(evaluate, moetrack):
    assert "have no" not in moetrack("eval", "data").err
    Path("data/b/tir").rename("data/b/lwir")
    assert "1 of 2 sequences, such as b, have no tir pictures" in moetrack("eval", "data").err


def test_a_name_that_is_not_utf_8_is_found_again(evaluate, moetrack):
    Path("data/a").rename(os.fsdecode(b"data/\xe9t\xe9"))
    report = evaluate("--out", "run")
    assert json.loads(moetrack("score", "data", "run", "--json").out)["success"] == report["success"]


def test_cameras_of_two_sizes_are_evaluated_through_an_alignment_in_the_same_folder(moetrack):
    scene = list(aerial_scene(5, (320, 240), blinding=False))
    write_rows(Path("flight/groundtruth.txt"), [frame.box for frame in scene])
    write_folder(Path("flight/rgb"), [frame.rgb for frame in scene])
    write_folder(Path("flight/tir"), [255 - frame.tir[20:, 40:] for frame in scene])
    Alignment(rgb_size=(320, 240), tir_size=(280, 220), matrix=((1, 0, -40), (0, 1, -20))).save("rig.json")
    common = "--device=cpu", "--threads=1", "--expert=tir", "--json"
    with pytest.raises(InputError, match="align them"):
        moetrack("eval", "flight", "--out=run", *common)
    cameras = "--alignment=rig.json", "--black-hot"
    assert json.loads(moetrack("eval", "flight", "--out=run", *common, *cameras).out)["sr50"] == 100
    box = Path("flight/groundtruth.txt").read_text().split()[0]
    moetrack("track", "--rgb=flight/rgb", "--tir=flight/tir", "--box", box, "--out=tracked.txt", *common, *cameras)
    assert Path("run/flight.txt").read_text() == Path("tracked.txt").read_text()


def fill(root, name, openers):
    (records, jobs), frames = plan(open_dataset(root / "data").sequences, Protocol("tre")), []
    with RunFolder.claimed(root / name, describe_run("", "scripted", None, Protocol("tre"), records)) as folder:
        do_jobs(folder, jobs, openers, lambda: frames.append(1))
    return len(frames), contents(folder.path)


class CtrlC:
    """Arrives in a worker as None, and interrupts it while it is still starting."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGINT,)


def test_several_processes_give_the_same_files_and_leave_ctrl_c_to_their_parent(tmp_path):
    write_sequence(tmp_path / "data", sliding(23))
    opener = partial(Scripted, step=(0.5, 0.25))
    frames, files = fill(tmp_path, "two", [opener, partial(opener, dies_on=CtrlC())])
    assert (frames, files) == fill(tmp_path, "one", [opener])
    assert (frames, len(files)) == (23 + 22 + 21 + 20, 4)


@pytest.mark.parametrize(
    ("trouble", "error", "message"),
    [
        ({"fails_on": 5}, InputError, "frame 6: the script says so"),
        ({"dies_on": 5}, DeviceError, "a worker died on data"),
        ({"fingerprint": "another"}, InputError, "different models"),
    ],
)
def test_a_workers_trouble_reaches_the_user(tmp_path, trouble, error, message):
    write_sequence(tmp_path / "data", sliding(23))
    with pytest.raises(error, match=message):
        fill(tmp_path, "run", [Scripted, partial(Scripted, **trouble)])


def test_the_built_in_model_in_two_processes(tmp_path):
    for name in "ab":
        write_sequence(tmp_path / "data" / name, sliding(4))
    command = ("moetrack", "eval", "data", "--device", "cpu", "--workers", "2", "--json")
    first, again = succeed(*command, cwd=tmp_path), succeed(*command, cwd=tmp_path)
    assert "2 of 2 runs to do" in first.stderr
    assert "0 of 2 runs to do" in again.stderr
    assert json.loads(first.stdout) == json.loads(again.stdout)
    assert sum(json.loads(first.stdout)[f"won_{expert}"] for expert in ("rgb", "tir", "fused")) == approx(100)
