"""From a suite and a request to runs, checked before anything is computed."""
