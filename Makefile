PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test install runs-quick runs-ladder runs-weak runs-modern runs-paper runs-leaderboard runs-statistics runs-resolution runs-apebench runs-apebench-modern reports ship submit rescore

demo: install
	$(BIN)/bench run --suite demo

test: $(BIN)/tox
	$(BIN)/tox

READING = --set afno.modes=5 --set afno.layers=2

# The published results. `make publish-NAME` runs what is missing, and then replaces results/published/NAME.
runs-quick: RUN = $(BIN)/bench run --results results/whole-quick
runs-quick: install
	$(RUN) --suite long-horizon --seeds 3
	$(RUN) --suite paper-regime --seeds 3
	$(RUN) --suite cross-re --seeds 3
	$(RUN) --suite ablation --seeds 3
	$(RUN) --suite sensitivity --seeds 3
	$(RUN) --suite cost --seeds 3
	$(RUN) --suite long-horizon --model afno $(READING) $(addprefix --pde ,ks ns swe cgl)
	$(RUN) --suite paper-regime --model afno $(READING)
	$(RUN) --suite cross-re --model afno $(READING) $(addprefix --pde single-,500 1000 10000)

runs-ladder: install
	$(BIN)/bench run --results results/whole-ladder --pde ns --model afno --set afno.modes=5 --set afno.layers=4 --sweep steps=1500,6000
	$(BIN)/bench run --results results/whole-ladder --pde ns --model afno --model fno $(READING) --sweep steps=1500,6000,24000

# Claims 5 and 6 at the paper's amplitude; then claims 4 to 6 under `modern`.
ABLATIONS = --suite ablation $(addprefix --model ,afno afno-conv afno-res afno-mlp afno-ar)
SENSITIVITY = --suite sensitivity --model afno $(addprefix --model afno-,small large with-rec balanced flow-heavy roll-heavy)
runs-weak: install
	$(BIN)/bench run --results results/whole-weak --pde burgers-weak $(SENSITIVITY)
	$(BIN)/bench run --results results/whole-weak --pde burgers-weak $(ABLATIONS)

runs-modern: RUN = $(BIN)/bench run --results results/whole-modern --recipe modern
runs-modern: install
	$(RUN) --pde burgers $(SENSITIVITY)
	$(RUN) --pde burgers $(ABLATIONS)
	$(RUN) --suite cross-re $(addprefix --pde single-,500 1000 10000) $(addprefix --model ,afno fno uno pino wno mno deeponet)

runs-paper: install
	$(BIN)/bench run --results results/whole-paper --scale paper --pde burgers-weak --pde allen-cahn-weak --pde ks --model afno $(READING)
	$(BIN)/bench run --results results/whole-paper --scale paper --pde allen-cahn-weak --pde ks --model fno --model persistence --model solver
	$(BIN)/bench run --results results/whole-paper --scale paper --pde burgers --pde burgers-weak \
	    --model afno --model fno --model fno-residual --model persistence --model solver

# The part of the leaderboard that has been run so far. A model with one seed has three where it is close to the best.
SIX = $(addprefix --pde ,burgers allen-cahn ks ns swe cgl)
NOISY = --model $(1) --set $(1).noise=0.03
runs-leaderboard: RUN = $(BIN)/bench run --results results/whole-leaderboard --suite leaderboard
runs-leaderboard: install
	$(RUN) $(SIX) $(addprefix --model ,uno pino wno mno litefno freqmoe)
	$(RUN) --seeds 1 $(call NOISY,dilresnet) $(call NOISY,unet) $(call NOISY,cno)
	$(RUN) --seeds 1 $(addprefix --model ,afno uno pino wno deeponet mno litefno freqmoe unet dilresnet sgno-v2 linear \
	    sgno ffno cno transolver gnot lno pde-refiner rno)
	$(RUN) $(call NOISY,dilresnet) $(addprefix --pde ,ks cgl sorption acoustics gray-scott)
	$(RUN) $(call NOISY,unet) --pde euler --pde kolmogorov
	$(RUN) --model dilresnet $(addprefix --pde ,burgers allen-cahn kdv lorenz96 gray-scott)
	$(RUN) --model unet --pde kolmogorov
	$(RUN) --model sgno-v2 --model sgno --pde burgers-forced
	$(RUN) --model ffno --pde gray-scott
	$(RUN) --model pino --pde ns-3d
	$(RUN) --model afno-g --model fno --model persistence --model solver

runs-statistics: RUN = $(BIN)/bench run --results results/whole-statistics --suite statistics
runs-statistics: install
	$(RUN) $(call NOISY,dilresnet) $(call NOISY,unet)
	$(RUN) $(addprefix --model ,afno-g afno fno uno pino wno deeponet mno rno unet dilresnet ffno sgno sgno-v2 solver)

runs-resolution: RUN = $(BIN)/bench run --results results/whole-resolution --suite resolution
runs-resolution: install
	$(RUN) $(call NOISY,dilresnet) $(call NOISY,unet)
	$(RUN) $(addprefix --model ,afno-g afno fno uno pino wno deeponet mno rno ffno sgno sgno-v2)

APEBENCH = $(BIN)/bench run --suite apebench --results results/whole-$(@:runs-%=%)
NETWORKS = $(addprefix --model apebench-,conv res unet dil fno) --model persistence
runs-apebench: install
	$(APEBENCH) --model sgno-v2 --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) --model afno-g --pde apebench-burgers --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) $(NETWORKS) --model linear --seeds 3

# Noise is tried where `modern` has a higher validation error than APEBench's own recipe.
runs-apebench-modern: install
	$(APEBENCH) $(NETWORKS) --recipe modern
	$(APEBENCH) --recipe modern --model apebench-conv --set apebench-conv.noise=0.03 --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) --recipe modern --model apebench-res --set apebench-res.noise=0.03 \
	    --pde apebench-dispersion --pde apebench-kdv --pde apebench-ks
	$(APEBENCH) --recipe modern --model afno-g --pde apebench-burgers --pde apebench-kdv --pde apebench-ks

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
	$(BIN)/bench table --table verdicts --paper --out reports/published/verdicts.md \
	    $(addprefix --results results/published/,quick ladder weak paper leaderboard modern)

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
