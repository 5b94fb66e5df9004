# PYTHON makes the environment. `make gpu-check GPU_PYTHON=python3` uses one that exists, and so needs no network.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
GPU_PYTHON ?= $(BIN)/python
BUILD_INPUTS := pyproject.toml CMakeLists.txt model/builtin_graphs.npz $(wildcard csrc/* */__init__.py */*/__init__.py)
# The real peers that tests talk to: a browser, an RTSP server, an aarch64 processor and systemd's checker.
SYSTEM_PACKAGES := chromium gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good \
	gstreamer1.0-plugins-bad gir1.2-gst-rtsp-server-1.0 python3-gi g++-aarch64-linux-gnu qemu-user systemd
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq

.PHONY: demo test lint format gpu-check gpu-pack builtin ship system-packages

demo: $(VENV)/base.ready
	$(BIN)/moetrack demo

# Each worker has a core to itself, so PyTorch and BLAS get one thread. tests/conftest.py groups the tests.
test: lint $(VENV)/vot/ready system-packages
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup --no-loadscope-reorder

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

# For a GPU machine with no network, whose Python is THEIR_PYTHON. SEQUENCE is in GTOT's layout; see docs/gpu.md.
SEQUENCE ?= ../shared/data/rgbt/GTOT/Quarreling
THEIR_PYTHON ?= 3.12
gpu-pack: $(VENV)/base.ready
	$(BIN)/python tests/gpu/offline/pack.py "$(SEQUENCE)" --python $(THEIR_PYTHON)

# Makes the built-in model from nothing, in RUN; see docs/training.md. Run again, it resumes.
# DATA holds train/, sky/, stills/ and footage/. LABEL and TRAIN are options for those commands, such as --minutes 60.
# Once training has begun nothing more is labelled, because a run cannot go on with other data.
RUN := runs/builtin
LABEL :=
TRAIN :=
builtin: $(VENV)/dev.ready
	test -e "$(RUN)/training/run.json" || \
		$(BIN)/moetrack label "$(DATA)/footage" --out "$(RUN)/labelled" --no-student --targets 1 $(LABEL)
	$(BIN)/moetrack train "$(DATA)/train" "$(DATA)/sky" "$(RUN)/labelled" --stills "$(DATA)/stills" --recipe builtin \
		--out "$(RUN)/training" $(TRAIN)
	$(BIN)/python -m moetrack.training.ship "$(RUN)/training" "$(RUN)/builtin.safetensors"
	$(BIN)/moetrack export "$(RUN)/builtin.safetensors" --out "$(RUN)/fp32"
	$(BIN)/moetrack export "$(RUN)/fp32" --out "$(RUN)/int8" --precision int8 --calibration-data "$(RUN)/labelled"

# Replaces the package's model with the one in RUN.
ship: $(VENV)/dev.ready
	test -e "$(RUN)/int8/manifest.json"
	cp "$(RUN)/builtin.safetensors" model
	cp "$(RUN)"/fp32/* runtime/builtin
	cp "$(RUN)"/int8/* runtime/builtin-int8
	$(BIN)/python -m moetrack.export.remainders

system-packages:
ifeq ($(shell grep -sx ID=debian /etc/os-release),)
	@echo "This is not Debian, so tests skip if they lack one of: $(SYSTEM_PACKAGES)"
else
	@dpkg -s $(SYSTEM_PACKAGES) >/dev/null 2>&1 || \
		{ $(APT) update && $(APT) install -y --no-install-recommends $(SYSTEM_PACKAGES); }
endif

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.ready: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# trackeval asks for the OpenCV that would overwrite ours. What the tests use of it needs only SciPy.
$(VENV)/dev.ready: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]' torch==2.13.0
	$(BIN)/pip install --quiet --no-deps trackeval==1.3.0
	touch $@ $(VENV)/base.ready

# vot-toolkit asks for the OpenCV that needs libGL, which would overwrite ours, so it lives apart.
$(VENV)/vot/ready: | $(BIN)/python
	$(BIN)/python -m venv --clear $(VENV)/vot
	$(VENV)/vot/bin/pip install --quiet vot-toolkit==0.7.4 attributee==0.1.9
	$(VENV)/vot/bin/pip uninstall --quiet --yes opencv-python
	$(VENV)/vot/bin/pip install --quiet opencv-python-headless
	touch $@
