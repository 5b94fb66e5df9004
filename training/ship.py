"""Stores a finished run as the package's built-in weights: python -m moetrack.training.ship RUN."""

import sys
from pathlib import Path

import torch

from moetrack.model.presets import BUILTIN
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights, save_weights
from moetrack.training.run_folder import WEIGHTS

if __name__ == "__main__":
    network = load_weights(Path(sys.argv[1], WEIGHTS))
    network.config = network.config.model_copy(update={"driving": BUILTIN.driving})  # tuned after training
    save_weights(network, BUILTIN_WEIGHTS, torch.float16)
