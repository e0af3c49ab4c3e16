# Each target installs what it needs into .venv. Only Python 3.11+ and make are assumed.

PYTHON ?= python3
# Tests also wait for servers to start and stop, so it takes three workers to fill two cores.
WORKERS ?= 3
ARGS ?=

VENV := .venv
BIN := $(VENV)/bin
# The peers get an environment of their own, so that the tests cannot come to rely on them.
BENCH_VENV := $(VENV)/bench
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist worksteal

.DEFAULT_GOAL := help
.PHONY: help demo peers test test-slow lint bench simulate failover generated constraints

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.runtime ## Watch effects go through a real server to a fake provider
	@$(BIN)/onceward demo

peers: .peers/installed ## Install the stand-ins for real providers, which some tests need

test: $(VENV)/.dev ## Run all but the slow tests, on SQLite and PostgreSQL (ARGS go to pytest)
	$(PYTEST) -m 'not slow' $(ARGS)
	@$(BIN)/python -m scripts.postgres_notice

test-slow: $(VENV)/.dev ## Run the slow tests: real processes, a browser, failovers, simulations
	$(PYTEST) -m slow $(ARGS)
	@$(BIN)/python -m scripts.postgres_notice

lint: $(VENV)/.dev ## Check style, formatting, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict app/onceward
	$(BIN)/lint-imports

bench: $(BENCH_VENV)/.peers ## Measure beside the release, DBOS and PgQueuer (see ARGS=--help)
	$(BENCH_VENV)/bin/python -m bench $(ARGS)

simulate: $(VENV)/.dev ## Run the seeded simulation of faults
	$(BIN)/python -m tests.simulation $(ARGS)

failover: $(VENV)/.dev .peers/patroni/installed ## Kill the primary of a Patroni cluster under load
	$(BIN)/python -m pytest --capture=no tests/patroni/test_failover.py $(ARGS)

generated: $(VENV)/.dev ## Rewrite the files that are generated from the source
	$(BIN)/python -m scripts.generate

constraints: ## Pin every dependency to its newest release, in constraints.txt
	$(PYTHON) -m scripts.pin_constraints

.peers/installed: scripts/install_peers.sh examples/aws-worker/requirements.txt \
		$(wildcard tests/support/peer_servers/*.*)
	PYTHON=$(PYTHON) scripts/install_peers.sh

.peers/patroni/installed: scripts/install_patroni.sh examples/patroni/requirements.txt
	PYTHON=$(PYTHON) scripts/install_patroni.sh

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Onceward into $(VENV)"
	@$(BIN)/python $(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Onceward and its development tools into $(VENV)"
	@$(BIN)/python $(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.runtime

$(BENCH_VENV)/.peers: pyproject.toml constraints.txt bench/requirements.txt | $(BENCH_VENV)/bin/pip
	@echo "Installing Onceward and its peers into $(BENCH_VENV)"
	@$(BENCH_VENV)/bin/python $(INSTALL) --editable . --requirement bench/requirements.txt
	@touch $@

$(BIN)/pip $(BENCH_VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Onceward needs Python 3.11 or newer. Name one: make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv $(@:/bin/pip=)
