"""What `scopeline run` ends with: the findings, and as much of the time line as then fits."""

from scopeline._native import DEFAULT_TOP, ProfileData, Style
from scopeline._report.views import VIEWS
from scopeline._report.views.findings import diagnosis_of, diagnosis_text
from scopeline._report.views.request import Request

_LINES, _FINDINGS, _FEWEST_ROWS = 30, 3, 2


def first_screen(data: ProfileData, style: Style) -> str:
    diagnosis = diagnosis_of(data)
    if not diagnosis.has_evidence:
        return VIEWS["timeline"].text(data, Request(top=DEFAULT_TOP, style=style))
    head = diagnosis_text(diagnosis, style, _FINDINGS) + "\n"
    has_scopes = any(one.total_ns and one.category != "phase,gc" for one in data.entries())
    view = VIEWS["timeline" if has_scopes else "functions"]
    top = _LINES
    while True:
        screen = head + view.text(data, Request(top=top, style=style))
        excess = screen.count("\n") - _LINES
        if excess <= 0 or top == _FEWEST_ROWS:
            return screen
        top = max(top - 1 - min(excess, top) // 3, _FEWEST_ROWS)
