name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends texlive-latex-recommended poppler-utils
      - run: python -m pip install tox
      # The drift gate's outcome goes to the job's summary.
      - name: Lint, types, tests and the drift gate
        run: tox

  # Outside predictions are scored again, so that no number in the published results rests on a submitter's word.
  rescore:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make rescore
