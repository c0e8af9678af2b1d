"""The built-in suites and the scales, as TOML files."""
