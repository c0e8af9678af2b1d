PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test install

demo: install
	$(BIN)/bench run --suite long-horizon --pde burgers

test: $(BIN)/tox
	$(BIN)/tox

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(BIN)/tox: | $(BIN)/python
	$(BIN)/python -m pip install --quiet tox

$(BIN)/python:
	$(PYTHON) -m venv .venv
