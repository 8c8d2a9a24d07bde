"""The manual's examples run as written."""

import re
import shlex

import pytest

from support import ROOT, run, synthetic_dataset

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORTENED = {
    ("refining", "refine"): "--effort 0.004 --replicas 1",
    ("training", "train"): "--epochs 1",
    ("training", "evaluate"): "--set epochs=1 --no-ablations",
}


@pytest.fixture
def in_a_checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    synthetic_dataset(tmp_path / "datasets/refinement", proteins=3, frames=20)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["ranking", "refining", "simulation", "features", "training"])
def test_commands(page, in_a_checkout, tmp_path):
    (block,) = re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    for _, *arguments in map(shlex.split, block.replace("\\\n", "").splitlines()):
        done = run(*arguments, *SHORTENED.get((page, arguments[0]), "").split())
        assert any((tmp_path / arguments[arguments.index("-o") + 1]).iterdir()) if "-o" in arguments else done.stdout


def test_python_example(in_a_checkout, capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1])
    assert re.fullmatch(r"model_.\.pdb 0\.7\d+\n", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
