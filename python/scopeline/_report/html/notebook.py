"""A profile as the output of a notebook's cell."""

from html import escape

from scopeline._native import ProfileData
from scopeline._report.html.budget import NOTEBOOK
from scopeline._report.html.profile_page import profile_page

_HEIGHT = 760
_EMPTY_HEIGHT = 280


def embedded(data: ProfileData, text: str) -> str:
    """In a sandboxed frame, whose styles, scripts and keys cannot reach the notebook.

    The text is for viewers that strip frames, as Jupyter does from a notebook that is not trusted.
    """
    page = profile_page(data, budget=NOTEBOOK)
    height = _HEIGHT if any(one.is_timed for one in data.threads) else _EMPTY_HEIGHT
    return (
        f'<div style="height: {height}px; overflow: hidden; resize: vertical">'
        '<iframe title="scopeline report" '
        'sandbox="allow-scripts allow-popups allow-popups-to-escape-sandbox" '
        'style="box-sizing: border-box; width: 100%; height: 100%; border: 1px solid #8884" '
        f'srcdoc="{escape(page)}"></iframe></div>'
        f"<details><summary>As text</summary><pre>{escape(text)}</pre></details>"
    )
