"""scopeline config"""

import shlex
from pathlib import Path
from typing import Annotated

from scopeline import _native
from scopeline._cli.options import UsageError, flag


def config(
    cflags: Annotated[bool, flag("--cflags", "The compiler's flags.")] = False,
    libs: Annotated[bool, flag("--libs", "The linker's flags, with the run path.")] = False,
    cmake_dir: Annotated[bool, flag("--cmake-dir", "The value for CMake's scopeline_DIR.")] = False,
) -> None:
    """Print what a C or C++ build needs to use scopes.

    Examples:
      c++ -std=c++17 -O2 main.cpp $(scopeline config --cflags --libs)
      cmake -B build -Dscopeline_DIR="$(scopeline config --cmake-dir)"
    """
    if cmake_dir == (cflags or libs):
        raise UsageError("ask for --cflags, --libs or both; or for --cmake-dir alone")
    package = Path(_native.__file__).parent
    library = package / "lib"
    if cmake_dir:
        print(library / "cmake" / "scopeline")
        return
    flags = [f"-I{package / 'include'}"] if cflags else []
    if libs:
        flags += [f"-L{library}", "-lscopeline-1", f"-Wl,-rpath,{library}"]
    print(shlex.join(flags))
