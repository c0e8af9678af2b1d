"""The built-in models, one a file. Installed as bench.models, and reached through the registry."""
