# Each target first builds .venv with what it needs.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test bench docs

example: .venv/installed
	$(BIN)/sevenfold fit examples/penguins.csv --target species --force

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist worksteal

bench: .venv/installed-test .venv/installed-bench
	$(BIN)/python -m benchmarks all $(TABLES) $(RATINGS)

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
