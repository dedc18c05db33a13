PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
VERSION := $(shell sed -n 's/^version = "\([^"]*\)".*/\1/p' pyproject.toml)
NEWEST_PYTHON := 3.14

REPOSITORY = stenopool
TARGET = cpu
BASE =
BUILDER = $(shell docker info >/dev/null 2>&1 && echo docker build || echo buildah build --isolation chroot --storage-driver vfs)
BUILD = $(BUILDER) --file deploy/Dockerfile $(if $(BASE),--build-arg BASE=$(BASE))

.PHONY: demo test test-quick test-newest test-cuda-extra lint docs tools pins chart-version image image-check

demo: .venv/installed
	$(BIN)/stenopool transcribe samples/harbour.mp3 --model base --format srt

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(TESTS)

test-quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --quiet -m "not slow"

# Test the wheel with no pins on the newest Python. It takes micromamba.
test-newest:
	.ci/test-wheel $(NEWEST_PYTHON)

test-cuda-extra: .venv/installed-dev
	$(BIN)/pytest -m cuda_extra tests/cli/test_install.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m stenopool_cli.reference docs/reference

# The programs from conda-forge and npm that some tests need. It takes micromamba.
tools:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge --file tests/tools.txt
	PATH=$(CURDIR)/.tools/bin:$$PATH npm install --silent --prefix .tools/oidc --no-package-lock oidc-provider@9.16.1

# Record the versions in .venv, after upgrading them there.
pins: .venv/installed-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

chart-version:
	perl -pi -e 's/^(version|appVersion): .*/$$1: $(VERSION)/' helm/stenopool/Chart.yaml

# The chart asks for this tag unless its values name another.
image:
	$(BUILD) --target $(TARGET) --tag $(REPOSITORY):$(VERSION)-$(TARGET) .

# Build the CPU image, and have its own user transcribe the sample in it.
image-check:
	$(BUILD) --target check --tag $(REPOSITORY):$(VERSION)-check .

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
