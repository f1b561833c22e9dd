"""Describes the calls of functions and modules, for shapes=True and memory=True."""
