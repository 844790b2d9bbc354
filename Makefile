PYTHON ?= python3
BIN = .venv/bin
C_SOURCES = $(shell find src -name '*.[ch]')

.PHONY: install train lint test test-all test-gpu story

install: .venv/.built

train: install
	$(BIN)/loga-pl fit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-all: lint
	$(BIN)/pytest -n 2 --dist worksteal

# It installs nothing, since GPU machines often have no network. It takes a PYTHON that you give, or
# else .venv's, or else python3, which must have the dependencies, pytest and setuptools. The
# package is built from this tree into build/, so it need not be installed.
GPU_PYTHON = $(or $(if $(filter file,$(origin PYTHON)),$(wildcard $(BIN)/python)),$(PYTHON))
GPU_BUILD = build/test-gpu

test-gpu: export PYTHONPATH := $(CURDIR)/$(GPU_BUILD)$(if $(PYTHONPATH),:$(PYTHONPATH))
test-gpu:
	$(GPU_PYTHON) -m benchmarks.accelerator
	mkdir -p $(GPU_BUILD)
	$(GPU_PYTHON) -W ignore setup.py -q egg_info -e $(GPU_BUILD) build --build-lib $(GPU_BUILD)
	$(GPU_PYTHON) -m pytest tests/gpu/checks.py --tb=short; checked=$$?; \
	$(GPU_PYTHON) -m benchmarks.gpu $(TIMING) && exit $$checked

.venv/.pinned: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/.built: .venv/.pinned pyproject.toml setup.py $(C_SOURCES)
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Needs Debian's inform6-compiler and inform6-library. The result is committed. Checkpoints know
# their story by its checksum, so a changed story needs a new name.
story:
	cd src/loga_pl/games/bundled && \
	inform6 -v5 '-~S' +include_path=/usr/share/inform6/library tidemill.inf tidemill.z5
