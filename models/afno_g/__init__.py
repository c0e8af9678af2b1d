"""AFNO-G, a general learned vector field on the Fourier modes."""
