"""From a request to stored results. A run is a task, a method and a seed."""
