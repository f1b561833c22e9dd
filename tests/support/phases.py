"""Reads the steps and phases that were found automatically."""

from collections import Counter


def series_of(profile):
    (series,) = profile._data.step_series(64)
    return series


def counts_of(profile):
    """Warm-up steps, recorded steps and their samples."""
    series = series_of(profile)
    return series.warm_up_steps, series.steps, series.samples


def calls_of(profile):
    """By path. Collections come when they please."""
    return {row.path: row.calls for row in profile.rows() if not row.path.endswith("(gc)")}


def outermost(profile):
    return {path: calls for path, calls in calls_of(profile).items() if "/" not in path}


def figures_of(profile, wanted):
    found = Counter()
    for entry in profile._data.entries():
        found.update({name: value for group, name, value in entry.figures if group == wanted})
    return found
