PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-quick test-cuda-extra lint docs tools pins

demo: .venv/installed
	$(BIN)/stenopool transcribe samples/harbour.mp3 --model base --format srt

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(TESTS)

test-quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --quiet -m "not slow"

test-cuda-extra: .venv/installed-dev
	$(BIN)/pytest -m cuda_extra tests/cli/test_install.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m stenopool_cli.reference docs

# The programs from conda-forge that some tests need. It takes micromamba.
tools:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge --file tests/tools.txt

# Record the versions in .venv, after upgrading them there.
pins: .venv/installed-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
