"""From a suite to runs, their execution and their stored results."""
