"""One kind of finding in each file."""
