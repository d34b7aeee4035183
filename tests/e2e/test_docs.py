"""The manual's links lead somewhere, and its commands and configs are ones that drover takes."""

import re
import shlex

import pytest

from harness import ROOT

PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
MACHINE = {"cpus": 64, "memory": "256G", "gpus": 8}


def each(pattern):
    return [pytest.param(page, found, id=f"{page.relative_to(ROOT)}-{number}") for page in PAGES
            for number, found in enumerate(re.findall(pattern, page.read_text(), re.M | re.S))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_design_names_tests_that_exist():
    table = (ROOT / "docs/design.md").read_text().partition("## Guarantees")[2].partition("## ")[0]
    names = re.findall(r"`([\w/]+\.(?:py|c)|\w+/)`", table.partition("|---|")[2])
    assert len(names) > 20
    for name in names:
        assert (ROOT / "tests" / ("" if "/" in name else "e2e") / name).exists(), name


@pytest.mark.parametrize("page, config", each(r'^```jsonc?\n(\{\s*"(?:pools|reserve)".*?)^```'))
def test_configs_fit_a_server(drover, page, config):
    plan = drover.json("plan", "--config", drover.write("c.json", config),
                       "--machine", drover.write("m.json", MACHINE))
    assert plan["workers"]


@pytest.mark.parametrize("page, line", each(
    r"^(?:    |\$ )drover (?:run|plan) ((?:\\\n|[^\n])*? -- [^\n]*)"))
def test_command_lines_fit_a_server(drover, page, line):
    words = shlex.split(line.replace("\\\n", ""), comments=True)
    if "--machine" in words:
        del words[words.index("--machine"):words.index("--machine") + 2]
    assert drover.json("plan", "--machine", drover.write("m.json", MACHINE), *words)["workers"]
