"""What the commands and the Python interface do, from the parts below."""
