PYTHON ?= python3
BIN = .venv/bin
C_SOURCES = $(shell find src -name '*.[ch]')

.PHONY: install train lint test test-all story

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
