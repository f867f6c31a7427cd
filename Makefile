PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_FOR_DEMO := .venv/installed-for-demo
CHECK_PYTHON := $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Earwitness needs Python 3.11 or later. Name one: make PYTHON=python3.11")'

# The demo's modules are compiled as they are first imported, and each process would do it again if they were not kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install test quick lint lowest lowest-quick demo examples

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(CHECK_PYTHON)
	@$(PYTHON) scripts/install.py all
	@touch $@ $(INSTALLED_FOR_DEMO)

$(INSTALLED_FOR_DEMO): pyproject.toml constraints.txt
	@$(CHECK_PYTHON)
	@$(PYTHON) scripts/install.py demo
	@touch $@

# One thread for each process: torch's threads slow each other badly when they share cores.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

quick: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 -m "not models and not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lowest:
	OMP_NUM_THREADS=1 $(PYTHON) scripts/lowest.py core
	OMP_NUM_THREADS=1 $(PYTHON) scripts/lowest.py models

lowest-quick:
	OMP_NUM_THREADS=1 $(PYTHON) scripts/lowest.py quick

demo: $(INSTALLED_FOR_DEMO)
	$(BIN)/earwitness demo

examples: $(INSTALLED)
	$(BIN)/python examples/remake.py
	$(BIN)/python examples/choosing/remake.py
