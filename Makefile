PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test install runs-quick runs-paper runs-leaderboard runs-apebench runs-apebench-modern reports ship submit rescore

demo: install
	$(BIN)/bench run --suite demo

test: $(BIN)/tox
	$(BIN)/tox

# The published results. `make publish-NAME` runs what is missing, and then replaces results/published/NAME.
runs-quick: RUN = $(BIN)/bench run --results results/whole-quick
runs-quick: install
	$(RUN) --suite long-horizon --seeds 3
	$(RUN) --suite paper-regime --seeds 3
	$(RUN) --suite cross-re --seeds 3
	$(RUN) --suite ablation --seeds 3
	$(RUN) --suite sensitivity --seeds 3
	$(RUN) --suite cost --seeds 3

runs-paper: install
	$(BIN)/bench run --results results/whole-paper --scale paper --pde burgers --pde burgers-weak \
	    --model afno --model fno --model fno-residual --model persistence --model solver

# The part of the leaderboard that has been run so far.
runs-leaderboard: RUN = $(BIN)/bench run --results results/whole-leaderboard --suite leaderboard
runs-leaderboard: install
	$(RUN) $(addprefix --pde ,burgers allen-cahn ks ns swe cgl) $(addprefix --model ,uno pino wno mno litefno freqmoe)
	$(RUN) --model fno --model persistence --model solver

APEBENCH = $(BIN)/bench run --suite apebench --results results/whole-$(@:runs-%=%)
NETWORKS = $(addprefix --model apebench-,conv res unet dil fno) --model persistence
runs-apebench: install
	$(APEBENCH) --model sgno-v2 --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) $(NETWORKS) --model linear --seeds 3

# Noise is tried where `modern` has a higher validation error than APEBench's own recipe.
runs-apebench-modern: install
	$(APEBENCH) $(NETWORKS) --recipe modern
	$(APEBENCH) --recipe modern --model apebench-conv --set apebench-conv.noise=0.03 --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) --recipe modern --model apebench-res --set apebench-res.noise=0.03 \
	    --pde apebench-dispersion --pde apebench-kdv --pde apebench-ks

publish-%: runs-%
	rm -rf results/published/$*
	$(BIN)/bench pack --results results/whole-$* --out results/published/$*
	$(MAKE) submit

# Outside predictions; see submissions/README.md.
submit: install
	$(BIN)/python submissions/rescore.py --write
	$(MAKE) reports ship

rescore: install
	$(BIN)/python submissions/rescore.py

reports: install
	rm -rf reports/published
	for name in $$(ls results/published); do \
	    $(BIN)/bench report --results results/published/$$name --out reports/published/$$name || exit; \
	done

# The scores that `--published` shows, from every folder of results/published.
ship: install
	$(BIN)/python -m bench.report.published results/published/*

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(BIN)/tox: | $(BIN)/python
	$(BIN)/python -m pip install --quiet tox

$(BIN)/python:
	$(PYTHON) -m venv .venv
