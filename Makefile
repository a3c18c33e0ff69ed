PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
PYTEST := -m pytest -q --numprocesses 2 --dist loadfile
# Idle BLAS threads spin on the other worker's core, and without cached bytecode each of the
# hundreds of processes that the tests start compiles the package again.
TEST_ENV := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=
DEMO := $(BIN)/topictree

.PHONY: demo test test-quick check test-oldest constraints

demo: $(VENV)/installed
	$(DEMO) build examples/tickets.csv --tree demo
	$(DEMO) route --tree demo "The courier left my parcel at the wrong address"
	$(DEMO) route --tree demo "I never get the code to log in"
	$(DEMO) route --tree demo "What is the capital of Mongolia?"
	@echo
	@echo "To explore the tree and route over HTTP, run"
	@echo "    $(DEMO) serve"
	@echo "and open http://127.0.0.1:8000"

test: $(VENV)/installed-dev
	$(TEST_ENV) $(BIN)/python $(PYTEST)

test-quick: $(VENV)/installed-dev
	$(TEST_ENV) $(BIN)/python $(PYTEST) -m "not slow"

check: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The next two need uv.
test-oldest:
	mkdir -p build
	uv pip compile --quiet --resolution lowest-direct --extra cluster pyproject.toml \
		--no-annotate --output-file build/oldest.txt
	$(PYTHON) -m venv --clear build/oldest
	build/oldest/bin/python -m pip install --constraint build/oldest.txt --editable ".[dev]"
	$(TEST_ENV) build/oldest/bin/python $(PYTEST)

constraints:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev pyproject.toml \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/installed
