"""Checkpoints shaped like OSTrack's and CSTNet-small's, holding the seeded weights of the reference outputs."""

import json
import runpy
import sys
import types
from functools import cache
from unittest import mock

import numpy as np
import torch

from support.shared import shared

SETTINGS = {
    "ostrack_256": ("ostrack", "vitb_256_mae_32x4_ep300"),
    "ostrack_256_ce": ("ostrack", "vitb_256_mae_ce_32x4_ep300"),
    "cstnet_small": ("cstnet", "small"),
}


@cache
def seeded():
    return types.SimpleNamespace(**runpy.run_path(str(shared("reference/seeded.py"))))


@cache
def seeded_state():
    shapes = json.loads(shared("reference/state_dict_256.json").read_text())
    return {name: torch.from_numpy(np.asarray(seeded().tensor(name, tuple(shape)))) for name, shape in shapes.items()}


def save_checkpoint(path, state, script_name, config_name):
    """Saves as the authors' trainer does, with classes from a source tree that is gone again afterwards."""
    modules = {name: types.ModuleType(name) for name in ("lib", "lib.train", "lib.train.admin")}

    def foreign(module, name, **attributes):
        home = modules.setdefault(f"lib.train.admin.{module}", types.ModuleType(module))
        setattr(home, name, type(name, (), {"__module__": f"lib.train.admin.{module}"}))
        instance = getattr(home, name)()
        vars(instance).update(attributes)
        return instance

    optimiser = torch.optim.AdamW([torch.nn.Parameter(torch.ones(2))])
    optimiser.param_groups[0]["params"][0].grad = torch.ones(2)
    optimiser.step()
    environment = foreign("local", "EnvironmentSettings", workspace_dir="/data")
    meter = foreign("stats", "AverageMeter", avg=np.float64(0.5), history=[np.float32(0.7), 0.6])
    checkpoint = {
        "epoch": 300,
        "net_type": "OSTrack",
        "net": state,
        "optimizer": optimiser.state_dict(),
        "stats": {"train": {"Loss/total": meter, "LearningRate/group0": foreign("stats", "StatValue", history=[1e-4])}},
        "settings": foreign("settings", "Settings", env=environment, script_name=script_name, config_name=config_name),
    }
    if script_name == "cstnet":
        checkpoint["lr_scheduler"] = torch.optim.lr_scheduler.StepLR(optimiser, 10)
    with mock.patch.dict(sys.modules, modules):
        torch.save(checkpoint, path)
    return path
