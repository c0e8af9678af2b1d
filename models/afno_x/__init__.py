"""AFNO-X: this project's own autoregression-free model. It is not in the paper."""
