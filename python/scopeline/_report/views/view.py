"""What a module of this package offers: it lists its views, by name, in VIEWS."""

from collections.abc import Callable

from scopeline._model.table import Table
from scopeline._native import ProfileData
from scopeline._report.views.request import Request


class View:
    def __init__(
        self,
        text: Callable[[ProfileData, Request], str],
        table: Callable[[ProfileData, Request], Table],
        top: int | None = None,
        takes: str = "sort category device threads",
    ) -> None:
        self.text = text
        self.table = table  # has every row, whatever the request's `top`
        self.top = top  # unless the caller chooses
        self.takes = takes.split()  # the options that mean something here, beside match and top
