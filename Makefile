PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

# Tests and benchmarks read real recordings and real weights from these.
TEST_WEIGHTS := $(CURDIR)/.cache/birdnet
test test-install soak bench: export CALLBOX_TEST_DATA ?= $(abspath ../shared/data)
test test-install soak bench: export CALLBOX_BIRDNET_PATH ?= $(TEST_WEIGHTS)
test test-install soak bench: export CALLBOX_SILERO_PATH ?= $(CURDIR)/.cache/silero/silero_vad.onnx

.PHONY: install run test test-quick test-install soak check bench lock test-weights

install: .venv/.installed

run: install
	$(BIN)/callbox serve $(ARGS)

test: .venv/.installed-dev test-weights
	$(BIN)/pytest --numprocesses=2 --dist=worksteal $(ARGS)

# The fast directories, without the tests that need a service, a browser, weights or real recordings.
# The resolution state machine is left out because it alone takes about 70 s of CPU time.
QUICK_TESTS := audio formats jobs storage public_interface \
	learning/classifiers learning/detection learning/evaluation learning/strategies \
	features/accounts features/projects features/annotations features/aggregates features/trash
test-quick: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m 'not (external or soak or installation)' \
		--ignore=tests/features/annotations/resolution/test_state_machine.py \
		$(addprefix tests/,$(QUICK_TESTS)) $(ARGS)

# CALLBOX_TEST_PYTHON names the interpreter to install on. The default is that of .venv.
test-install: .venv/.installed-dev test-weights
	$(BIN)/pytest -m installation tests/deployment/test_installation.py $(ARGS)

soak: .venv/.installed-dev test-weights
	$(BIN)/pytest -m soak $(ARGS)

check: .venv/.installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

bench: .venv/.installed-dev test-weights
	$(BIN)/python -m benchmarks $(ARGS)

lock: .venv/.installed-dev
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Callbox needs Python 3.11 to 3.14: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Callbox into .venv. This takes a few minutes, once."
	@$(PIP) install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) install --constraint requirements.lock --editable '.[dev]'
	touch $@ .venv/.installed

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

# Without the weights, the tests that need them skip and say so.
test-weights: .venv/.installed-dev
	-$(BIN)/python -m tests.support.weights "$(TEST_WEIGHTS)" "$(CURDIR)/.cache/silero"
