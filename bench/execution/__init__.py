"""Carrying out runs as jobs, in this process or on Dask workers."""
