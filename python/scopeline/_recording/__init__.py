"""Profilers, decorators and what they need while a program runs."""
