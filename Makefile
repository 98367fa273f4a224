# Needs only Python 3.11 or later, and make. Choose the Python with `make book PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
IN_PARALLEL := -n auto --maxprocesses 4
SITE := _build/html/index.html
SOURCES := $(wildcard index.md _config.yml _toc.yml) $(shell find book relu_lit -type f \
	! -path '*/.*' ! -path '*/__pycache__/*' ! -name '*[!A-Za-z0-9_.-]*')

.PHONY: book check test test-hard test-edges test-seeds test-install lint bench pdf refresh lab

book: $(SITE)
	@echo "Open $(SITE) in a browser."

check: lint
	$(BIN)/pytest -m "not (slow or hard or seeds or edges)" $(IN_PARALLEL) -q

# The browser tests read the site. The slow files come first, so that the workers end together.
test: $(SITE) $(READY)-dev
	$(BIN)/pytest --nbval --nbval-current-env $(IN_PARALLEL) --no-loadscope-reorder -rfEs

test-hard: $(READY)-dev
	$(BIN)/pytest -m hard $(IN_PARALLEL) --dist load tests

test-edges: $(READY)-dev
	$(BIN)/pytest -m edges $(IN_PARALLEL) --dist load tests/chapters

test-seeds: $(READY)-dev
	$(BIN)/pytest -m seeds $(IN_PARALLEL) --dist load tests/chapters/test_seeds.py $(OPTIONS)

# It publishes the chapters as the site executed them.
test-install: $(SITE) $(READY)-dev
	$(BIN)/pytest .ci/test_installed.py

lint: $(READY)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)-bench
	$(BIN)/python -m benchmarks

pdf: $(READY)-pdf
	$(BIN)/relu-lit build --pdf

refresh: $(READY)
	$(BIN)/relu-lit refresh

lab: $(READY)-lab
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/book $(OPTIONS)

$(SITE): $(READY) $(SOURCES)
	$(BIN)/relu-lit build

INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.txt -e

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

# Each target installs only the extra that it needs.
$(READY)-%: $(READY)
	$(INSTALL) '.[$*]'
	@touch $@
