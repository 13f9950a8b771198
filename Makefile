PYTHON ?= python3
BIN := .venv/bin
# Byte-compiling all of SciPy and pandas would take longer than the demo.
INSTALL := $(BIN)/pip install --quiet --no-compile --editable
# So Python must keep what it compiles on import, or each process would take seconds to do that again.
unexport PYTHONDONTWRITEBYTECODE
# Each layer's main tests, without the long statistical ones and those that start other processes.
QUICK := $(addprefix tests/, jit/test_compiling.py maths bandits/test_bandit.py files reporting theory/test_formulas.py \
	policies/test_parameters.py results/test_saving.py simulation/test_exact.py \
	simulation/test_feedback.py simulation/test_packs.py simulation/test_study_files.py live/test_agent.py \
	audits/test_totals.py planning/test_scenarios.py cli/test_simulate.py test_docstrings.py test_limits.py)

.PHONY: demo serve quick test lint bench clean

demo: .venv/installed
	$(BIN)/acebandits simulate --arms examples/means.csv --epsilon 0.01 --horizon inf --runs 200 --seed 1 \
		--policy paced-imed --policy beta-thompson --policy gaussian-thompson --policy ucb1

serve: .venv/installed-server
	$(BIN)/acebandits serve .venv/demo.db --demo

quick: .venv/installed-dev
	$(BIN)/pytest -n auto $(QUICK)

test: .venv/installed-dev
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench: .venv/installed-dev .venv/installed-bench
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv
	find . -name __pycache__ -prune -exec rm -rf {} +

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) ".[$*]"
	touch $@
