"""The HTML report: one file that needs no network. Its script draws figures, and computes none."""
