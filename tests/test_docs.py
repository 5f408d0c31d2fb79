"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

import labelsim
from labelsim.scenarios.files import built_in

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python", "sh")], ids=lambda p: p.stem
)
def test_a_pages_examples_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    program = "\n".join(
        code if language == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        for language, code in blocks(page, "python", "sh")
    )
    (tmp_path / "page.py").write_text("import subprocess\n" + program, encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LABELSIM_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def leads_somewhere(target, folder, page=None):
    """The file exists, and so does the heading, under the anchor that GitHub gives it."""
    name, _, anchor = target.partition("#")
    path = folder / name if name else page
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *PAGES], ids=lambda p: p.stem)
def test_links_lead_to_files_and_headings(page):
    assert [link for link in links(page) if not leads_somewhere(link, page.parent, page)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    assert set(PAGES) - {index.parent / link for link in links(index)} == {index}


def test_pages_named_in_code_and_messages_exist():
    named = {
        (target, path.name)
        for folder in ("labelsim", "benchmarks", "examples", "tests")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".toml", ".html")
        for target in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text(encoding="utf-8"))
    }
    assert named
    assert [pointer for pointer in named if not leads_somewhere(pointer[0], ROOT)] == []


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run make reference"


def test_the_validation_page_is_current():
    recorder = runpy.run_path(str(ROOT / "benchmarks/record.py"))
    written = recorder["PAGE"].read_text(encoding="utf-8")
    assert written == recorder["page"](), "run python benchmarks/record.py --page"


def test_the_recorder_keeps_output_without_paths_and_no_failed_run(tmp_path):
    for folder in ("benchmarks", "docs", "data"):
        (tmp_path / folder).mkdir()
    recorder = shutil.copy(ROOT / "benchmarks/record.py", tmp_path / "benchmarks")
    (tmp_path / "benchmarks/validation.md.in").write_text("{{ echo }}\n\n{{ unrun }}\n")
    script = tmp_path / "benchmarks/echo.py"

    def record(body, *arguments):
        script.write_text(f"import sys\nif __name__ == '__main__':\n    {body}")
        command = [sys.executable, recorder, *arguments]
        status = subprocess.run(command, cwd=tmp_path, capture_output=True).returncode
        return status, (tmp_path / "docs/validation.md").read_text()

    first = (
        "```text\n$ python benchmarks/echo.py --data FOLDER\nread FOLDER\n```\n\nNot recorded.\n"
    )
    assert record("print('read', sys.argv[2])", "echo", "--data", "data") == (0, first)
    assert record("print('half'); sys.exit(3)", "echo", "--data", "data") == (1, first)
    again = record("print('saw', sys.argv[2])", "--all", "--data", "data")
    assert again == (0, first.replace("read", "saw"))


def test_the_json_schema_takes_real_scenarios_and_refuses_a_slip():
    schema = json.loads((ROOT / "docs/scenario.schema.json").read_text(encoding="utf-8"))
    shown = [code for page in PAGES for _, code in blocks(page, "toml")]
    for text in (*built_in().values(), *shown):
        jsonschema.validate(tomllib.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"gold": {"prevalance": 0.5}}, schema)


def test_every_public_name_resolves():
    assert all(callable(getattr(labelsim, name)) for name in labelsim.__all__)
