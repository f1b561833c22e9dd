"""Compiles profiling out of Python code: `source` reads and edits a file, `bindings` and `names`
work out what each name means, `removal` decides what goes, and `copying` writes the result."""
