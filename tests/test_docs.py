import gzip
import json
import re
from importlib.util import find_spec

import pytest

from support.checks import ROOT, run_python

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
TUTORIAL = DOCS / "tutorial.md"
TRACE = [{"ph": "X", "name": "aten::mm", "cat": "cpu_op", "pid": 1, "tid": 1, "ts": 0, "dur": 5}]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
LOAD_THE_MODEL = """
try:
    import suggester
except OSError as error:
    print("cannot download the model:", error)
    raise SystemExit
del suggester.DRAFTS[:-1]  # one is enough here
"""


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return [text for found, text in FENCE.findall(page.read_text()) if found == language]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    return [
        ((page.parent / file).resolve() if file else page, anchor)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page))
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and blocks(page, "python")], ids=name_of
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some write files, and one reads a trace
    (tmp_path / "trace.json.gz").write_bytes(gzip.compress(json.dumps(TRACE).encode()))
    for example in blocks(page, "python"):
        run_python(re.sub(r"seconds=[\d.]+", "seconds=0.05", example))


def labels_of(output):
    return {line.split()[0] for line in output.splitlines() if line.strip()} - {"..."}


@pytest.mark.skipif(not find_spec("transformers"), reason="needs transformers")
def test_the_tutorial_prints_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT / "examples/next_word")
    session = "".join(blocks(TUTORIAL, "python"))
    # However little time it is given, a comparison calls each side a few dozen times.
    for slow, quick in ("draft = DRAFTS[-1]", "draft = 'Dear'"), ("seconds=30", "seconds=0.05"):
        assert slow in session
        session = session.replace(slow, quick)

    result = run_python(LOAD_THE_MODEL + session)
    if result.stdout.startswith("cannot download"):
        pytest.skip(result.stdout)

    printed = result.stdout + result.stderr
    suggestion, _, _, shapes, _ = shown = blocks(TUTORIAL, "")
    assert labels_of("".join(shown)) <= labels_of(printed)
    assert suggestion in printed
    assert shapes.partition("--------- Finished")[0] in printed


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{name_of(target)}#{anchor}"


def test_the_index_links_to_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links_of(index)} == {index}


def test_links_in_the_source_lead_somewhere():
    named = {
        (name_of(file), page)
        for folder in ("benchmarks", "csrc", "examples", "python", "tests")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in {".c", ".cpp", ".cu", ".h", ".hpp", ".py"}
        for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())
    }
    assert named
    assert [(file, page) for file, page in named if not (ROOT / page).exists()] == []
