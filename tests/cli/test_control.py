import json
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

import sevenfold
from sevenfold.control.search import weight_step


def test_a_discrete_environment_gets_q_learning(command):
    result = command("control", "CliffWalking-v1", "--episodes", 3, "--json").json()
    assert (result["method"], result["returns"]) == ("Q-learning", [-13] * 3)
    folder = Path("CliffWalking-v1-sevenfold")
    assert json.loads((folder / "control.json").read_text()) == result
    assert pd.read_csv(folder / "curve.csv").to_dict("records") == result["curve"]
    assert "The best action in each state" in (folder / "control.html").read_text()
    assert sevenfold.load(folder / "model.sevenfold").predict(36) == 0
    assert "CliffWalking-v1" in command("show", folder).succeeded().out
    assert "--force" in command("control", "CliffWalking-v1").refusal()


def test_a_maze_needs_no_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    Path("maze.txt").write_bytes(b"\xef\xbb\xbfS#G\r\n...\r\n")
    assert "  v#G\n  >>^\n" in command("control", "maze.txt").succeeded().out
    assert "pip install 'sevenfold[control]'" in command("control", "Taxi-v4").refusal()


def test_missing_physics_names_the_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    assert "pip install 'sevenfold[control]'" in command("control", "Hopper-v5").refusal()


def test_an_interrupted_run_resumes_to_the_same_result(command, monkeypatch):
    run = "control", "CartPole-v1", "--episodes", 2, "--jobs", 1, "--json"
    whole = command(*run, "--steps", 5000, "--out", "whole").json()
    with monkeypatch.context() as patch:
        patch.setattr("sevenfold.cli.control.CHECKPOINT_SECONDS", 0)
        patch.setattr("sevenfold.ARS.evaluate", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            command(*run, "--steps", 5000, "--max-seconds", 0)
    assert "--resume" in command(*run).refusal()
    assert command(*run, "--resume").json() == whole
    assert not list(Path().rglob("checkpoint.*"))


def test_ctrl_c_keeps_the_policy_and_the_run_can_go_on(command, monkeypatch):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return weight_step(*arguments)

    run = "control", "CartPole-v1", "--episodes", 2, "--jobs", 1
    whole = command(*run, "--steps", 5000, "--out", "whole", "--json").json()
    with monkeypatch.context() as patch:
        patch.setattr("sevenfold.control.search.weight_step", interrupted)
        assert "stopped by Ctrl-C; add --resume" in command(*run, "--steps", 5000).succeeded().out
    saved = sevenfold.load("CartPole-v1-sevenfold/model.sevenfold")
    assert (saved.search_.n_rounds, saved.n_jobs) == (1, None)
    assert command(*run, "--resume", "--json").json() == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Nowhere-v0"], "Cannot make the environment 'Nowhere-v0'"),
        (["maze.txt"], "maze.txt: No such file"),
        (["CartPole-v1", "--method", "q-learning"], "needs discrete spaces"),
        (["CartPole-v1", "--resume"], "no run to resume"),
        (["Taxi-v4", "--target", 8], "--target is for ARS"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    assert message in command("control", *arguments).refusal()
    assert not list(Path().iterdir())
