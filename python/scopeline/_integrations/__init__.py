"""Attaches to other libraries once the program has imported them."""
