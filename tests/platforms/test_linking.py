from scopeline import _native
from support.native import run


def test_the_interpreters_own_libraries_are_found_first():
    """As conda's libstdc++ is, through its Python's RPATH. A RUNPATH of ours would hide that."""
    entries = run("readelf", "--dynamic", _native.__file__).stdout
    assert "(RPATH)" in entries
    assert "(RUNPATH)" not in entries
