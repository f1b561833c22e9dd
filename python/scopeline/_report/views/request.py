"""What a caller asks of a view. None leaves the choice to the view."""

from scopeline._model.selection import make_query
from scopeline._native import Query, Style
from scopeline._report.printing import LOG_WIDTH


class Request:
    def __init__(
        self,
        *,
        sort: str | None = None,
        match: str = "",
        category: str = "",
        device: str | None = None,
        threads: bool | None = None,
        top: int | None = None,
        iterations: int | None = None,
        style: Style | None = None,
    ) -> None:
        self.sort = sort
        self.match = match
        self.category = category
        self.device = device
        self.threads = threads
        self.top = top
        self.iterations = iterations
        self.style = style or Style(LOG_WIDTH)

    def query(self, by: str = "path", *, threads: bool = False) -> Query:
        """For the rows that pass its filters, in tree order."""
        return make_query(
            by,
            self.sort,
            tree=True,
            threads=threads,
            match=self.match,
            category=self.category,
            device=self.device,
        )
