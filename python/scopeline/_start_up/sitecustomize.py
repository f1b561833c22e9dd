"""`scopeline run` puts this folder on PYTHONPATH, so that every Python starts here."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec


def _make_way_for_the_real_one() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    own = sys.modules.pop(__name__)
    try:
        if find_spec(__name__):
            import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


try:
    _make_way_for_the_real_one()
finally:
    with suppress(ImportError):  # the command may start Pythons that lack scopeline
        from scopeline._integrations import register

        if os.environ.get("SCOPELINE_MODULES") == "1":
            register("torch", "every_model", "its models are not timed")
