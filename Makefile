PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint kafka starter

demo: .venv/.base
	$(BIN)/fengxiang demo --serve

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

kafka: .venv/.base
	$(BIN)/python -m tests.broker

# Trains the starter bundle again. DATA is the folder of corpora that docs/benchmarks.md lists.
starter: .venv/.dev
	rm -rf build/starter && mkdir -p build/rows
	$(BIN)/python recipes/role_rows.py $(DATA) > build/rows/roles.jsonl
	$(BIN)/python recipes/stance_rows.py --data $(DATA) --out build/rows/stance.jsonl
	$(BIN)/python recipes/polarity_rows.py $(DATA) > build/rows/polarity.jsonl
	DATA=$(abspath $(DATA)) $(BIN)/fengxiang retrain recipes/starter.toml
	rm -rf export/starter && mv build/starter export/starter

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Fengxiang needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable ".[train,dev]"
	touch $@ .venv/.base
