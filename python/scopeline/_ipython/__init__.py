"""The cell magic, and profiles as the output of a cell."""
