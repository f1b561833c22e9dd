"""Real jobs, and the problems that benchmarks/findings.py plants in them."""
