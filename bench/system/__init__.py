"""The machine and the process: whole files, the cache, devices, and the conditions under which runs compute."""
