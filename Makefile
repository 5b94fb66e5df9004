# PYTHON makes the environment. `make gpu-check GPU_PYTHON=python3` uses one that exists, and so needs no network.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
GPU_PYTHON ?= $(BIN)/python
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(wildcard csrc/* */__init__.py */*/__init__.py)

.PHONY: demo test lint format gpu-check builtin

demo: $(VENV)/base.ready
	$(BIN)/moetrack demo

test: lint $(VENV)/vot/ready
	$(BIN)/pytest

lint: $(VENV)/dev.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(shell find csrc tests -name '*.h' -o -name '*.cpp' -o -name '*.cu')

format: $(VENV)/dev.ready
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(shell find csrc tests -name '*.h' -o -name '*.cpp' -o -name '*.cu')

gpu-check:
	$(GPU_PYTHON) -m pytest tests/gpu --real-gpu --confcutdir=tests/gpu

# Trains the built-in model again and puts it in the package. DATA holds train/ and stills/; see docs/model-card.md.
builtin: $(VENV)/dev.ready
	$(BIN)/moetrack train "$(DATA)/train" --stills "$(DATA)/stills" --recipe builtin --out runs/builtin
	$(BIN)/python -m moetrack.training.ship runs/builtin
	$(BIN)/moetrack export model/builtin.safetensors --out runtime/builtin

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.ready: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/dev.ready: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]' torch==2.13.0
	touch $@ $(VENV)/base.ready

# vot-toolkit asks for the OpenCV that needs libGL, which would overwrite ours, so it lives apart.
$(VENV)/vot/ready: | $(BIN)/python
	$(BIN)/python -m venv $(VENV)/vot
	$(VENV)/vot/bin/pip install --quiet vot-toolkit==0.7.4 attributee==0.1.9
	$(VENV)/vot/bin/pip uninstall --quiet --yes opencv-python
	$(VENV)/vot/bin/pip install --quiet opencv-python-headless
	touch $@
