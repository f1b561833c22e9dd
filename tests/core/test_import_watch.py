import importlib
import sys
import types
from importlib.util import spec_from_loader

import pytest

from scopeline._integrations.import_watch import when_imported

pytestmark = pytest.mark.filterwarnings("ignore::ImportWarning")


@pytest.fixture(autouse=True)
def watched(tmp_path, monkeypatch):
    (tmp_path / "watched.py").write_text("origin = 'file'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield
    sys.modules.pop("watched", None)


class OldFinder:
    def find_module(self, name, path=None):
        return None


class OldLoader:
    def find_spec(self, name, path, target=None):
        return spec_from_loader(name, self) if name == "watched" else None

    def load_module(self, name):
        sys.modules[name] = module = types.ModuleType(name)
        module.origin = "loader"
        return module


class Delegating:
    def find_spec(self, name, path, target=None):
        found = (one.find_spec(name, path, target) for one in sys.meta_path if one is not self)
        return next(filter(None, found), None)


@pytest.mark.parametrize(
    ("finder", "origin"), [(OldFinder, "file"), (OldLoader, "loader"), (Delegating, "file")]
)
def test_beside_other_importers(finder, origin):
    if finder is OldLoader and sys.version_info >= (3, 15):
        pytest.skip("Python no longer calls load_module")
    sys.meta_path.insert(0, finder())
    before, seen = list(sys.meta_path), []
    for _ in range(2):
        when_imported("watched", lambda: seen.append(sys.modules["watched"].origin), "")
    assert importlib.import_module("watched").origin == origin
    assert (seen, sys.meta_path) == ([origin, origin], before)


def test_a_callback_that_fails_costs_only_a_warning(capsys):
    when_imported("watched", lambda: 1 / 0, "it is not timed")
    assert importlib.import_module("watched").origin == "file"
    assert "watched is not supported, so it is not timed" in capsys.readouterr().err
