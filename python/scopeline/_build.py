"""Which kind of wheel this is."""

from scopeline import _native

IS_PURE = hasattr(_native, "STANDS_IN")
