"""The commands and code in the manual run, and print what it shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
import yaml

import kuberth
from kuberth.objects.autoscalers import ScaledObject
from kuberth.objects.kinds import DEVICE_KINDS, VIEWS
from scripts import flag_reference

ROOT = Path(__file__).parents[2]
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
# The commands of these need a cluster or other programs.
LIVE = "operations", "architecture", "CONTRIBUTING"
PAGES = [str(p.relative_to(ROOT)) for p in ALL_PAGES if not {p.stem, p.parent.name} & set(LIVE)]
NEEDS_MORE = re.compile(r"--context|--kubeconfig|[|>]|^(execute|serve|snapshot|completion)")


def blocks(page, language):
    text = (ROOT / page).read_text().replace("\\\n", "")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def readers_folder(tmp_path, monkeypatch):
    links = {"examples": "", "cluster.json": "cluster.yaml", "my-app": "app"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(ROOT / "examples" / target)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "console")])
def test_shown_output(run, block):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, shown = step.split("\n", 1)
        status, out, err = run(*shlex.split(command.partition("kuberth ")[2]))
        assert (status, bool(err)) == ("The change fails" in shown, shown.startswith("warning: "))
        assert doctest.OutputChecker().check_output(shown, err + out, doctest.ELLIPSIS), err + out


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "sh")])
def test_commands(run, block):
    for line in re.findall(r"^kuberth (.*)", block, re.MULTILINE):
        # Without -f, a command would read the cluster of the default kubeconfig.
        if " -f " in line and not NEEDS_MORE.search(line):
            result = run(*shlex.split(line, comments=True))
            assert (result.status, result.err) == (0, ""), line


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_python(page):
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, "", 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert attempted > failed == 0


def test_the_extender_configuration_loads():
    [block] = blocks("docs/reference/configuration.md", "yaml")
    assert kuberth.schedule(kuberth.load(), config=yaml.safe_load(block)).decisions == []


def test_the_dump_command_names_every_kind_that_is_read():
    block = "".join(blocks("docs/reference/input.md", "sh"))
    asked = re.search(r"nodes,pods,\S+", block)[0].split(",")
    optional = (*DEVICE_KINDS, ScaledObject.GROUP_KIND)  # kubectl fails where one is not served.
    kinds = (each.kind.lower() for each in VIEWS if each not in optional)
    assert set(asked) == {re.sub("y$", "ie", k).replace("class", "classe") + "s" for k in kinds}


def test_the_flag_reference_is_what_the_parsers_say():
    assert flag_reference.PAGE.read_text() == flag_reference.reference(), (
        "run `uv run python scripts/flag_reference.py`"
    )


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^-\w ]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{name}#{anchor}"
