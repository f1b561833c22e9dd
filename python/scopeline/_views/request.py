"""What a caller asks of a view. None leaves the choice to the view."""

from scopeline._native import Style
from scopeline._printing import LOG_WIDTH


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
