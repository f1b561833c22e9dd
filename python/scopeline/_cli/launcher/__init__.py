"""Runs the program of `scopeline run`, and passes signals on to it."""
