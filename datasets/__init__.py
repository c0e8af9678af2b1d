"""The built-in PDEs, one a file. Installed as bench.datasets, and reached through the registry."""
