from scopeline import Profiler, scope, tag
from support.browser import cells_in, fits_width

MS = 1_000_000


def test_a_slow_call_is_shown_against_the_typical_one(show, clock):
    with Profiler() as profiler:
        for number in range(50):
            with scope("request"):
                tag(id=number, user="<img src=x>" + "y" * 200)
                clock.call("parse", MS)
                clock.call("db", (301 if number == 7 else 1) * MS)
    page = show(profiler.profile)
    summaries = page.locator("#slowest-calls summary").all_inner_texts()
    assert len(summaries) == 5
    assert summaries[0].startswith("1. request (id=7, user=<img src=x>")
    assert summaries[0].endswith("Most of the difference is in db.")
    assert cells_in(page, "#slowest-calls details[open]") == [
        ["request", "1", "302ms", "2.00ms", "+300ms"],
        ["request/db", "1", "301ms", "1.00ms", "+300ms"],
        ["request/parse", "1", "1.00ms", "1.00ms", "+0ns"],
    ]
    assert fits_width(page)
