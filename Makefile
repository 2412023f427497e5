PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench spot clean

demo: $(VENV)/installed
	$(BIN)/type2 learn fire_and_goal fire_and_goal --slip 0.1 --gamma 0.9 --epsilon 0.05 --seed 0

test: $(VENV)/installed-dev
	PATH="$$PATH:$(CURDIR)/.spot/bin" $(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev
	$(BIN)/python -m tests.benchmarks $(ONLY)

# The tests that compare with Spot skip without it.
spot: .spot/bin/autfilt

.spot/bin/autfilt:
	micromamba create --yes --quiet --prefix $(CURDIR)/.spot --channel conda-forge spot

clean:
	rm -rf $(VENV) .spot dist .*_cache .hypothesis

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# Byte-compiling every dependency would double the time that installing takes.
$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
