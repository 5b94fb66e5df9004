"""Writes a run's weights as the package keeps its own: python -m moetrack.training.ship RUN FILE."""

import sys
from pathlib import Path

import torch

from moetrack.model.presets import BUILTIN
from moetrack.model.weights import load_weights, save_weights
from moetrack.training.run_folder import WEIGHTS

if __name__ == "__main__":
    network = load_weights(Path(sys.argv[1], WEIGHTS))
    network.config = network.config.model_copy(update={"driving": BUILTIN.driving})  # tuned after training
    save_weights(network, Path(sys.argv[2]), torch.float16)
