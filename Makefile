PYTHON ?= python3
BIN := .venv/bin

# SEEDS is a list of hosts and URLs, or the name of a file of them. It reaches the shell through the
# environment, so that the & ? * and $ of a URL stay text.
override SEEDS := $(value SEEDS)
export SEEDS

.PHONY: crawl status test lint bench

SHARING = $(if $(SITEWALK_COORDINATOR)$(filter --coordinator%,$(ARGS)),.venv/installed-postgres)

crawl: .venv/installed $(SHARING)
	@set -f; \
	if [ -f "$$SEEDS" ]; then exec $(BIN)/sitewalk crawl --seeds "$$SEEDS" $(ARGS); \
	elif [ -n "$$SEEDS" ]; then exec $(BIN)/sitewalk crawl $$SEEDS $(ARGS); \
	elif [ -f seeds.txt ]; then exec $(BIN)/sitewalk crawl --seeds seeds.txt $(ARGS); \
	elif [ -d crawl-data ] || [ -n "$$SITEWALK_DIR$(SHARING)$(filter --dir% --seeds%,$(ARGS))" ]; then \
		exec $(BIN)/sitewalk crawl $(ARGS); \
	else exec $(BIN)/python -m bench.practice $(ARGS); fi

status: .venv/installed $(SHARING)
	@if [ -d demo-data ] && [ ! -d crawl-data ]; then export SITEWALK_DIR="$${SITEWALK_DIR:-demo-data}"; fi; \
	exec $(BIN)/sitewalk status $(ARGS)

# Without bytecode, each of the many processes of a test or a benchmark would compile everything anew.
test bench: export PYTHONDONTWRITEBYTECODE :=

test: .venv/installed-dev
	@$(BIN)/pytest --collect-only >/dev/null || true
	$(BIN)/pytest -q -n 6 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-bench
	@! command -v npm >/dev/null || $(MAKE) --no-print-directory --silent .venv/installed-spider-rs || true
	$(BIN)/python -m bench $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("sitewalk needs Python 3.11 or later; name one with PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-postgres: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[postgres]'
	@touch $@ .venv/installed

.venv/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed .venv/installed-postgres

.venv/installed-bench: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,bench]'
	@touch $@ .venv/installed .venv/installed-postgres .venv/installed-dev

.venv/installed-spider-rs: | $(BIN)/pip
	npm install --silent --prefix .venv/spider-rs --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
		--no-update-notifier @spider-rs/spider-rs@0.0.157
	@touch $@
