"""An immutable record. dataclasses would double the package's import time."""


class Record:
    """A subclass lists its fields in __slots__."""

    __slots__: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        return {field: getattr(self, field) for field in self.__slots__}

    def __setstate__(self, state: dict[str, object]) -> None:
        for field in self.__slots__:
            object.__setattr__(self, field, state.get(field))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(tuple(self.__getstate__().values()))

    def __repr__(self) -> str:
        known = [(k, v) for k, v in self.__getstate__().items() if v is not None and k[0] != "_"]
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in known)})"
