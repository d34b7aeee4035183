"""Files as editors save them and people type them mean the same as clean ones, or say why not."""

import json
import re
import subprocess

import pytest

from harness import messages, read_lines
from planning import GIB, variable

FOLDER = "my café (copy)"
FILES = {
    "config": """{
  // One pool
  "pools": {
    "a": {
      "command": "work café",
      "workers": 2,
      "cpus": 1.5,
      "env_files": ["the env"],
      "worker_env_map": "@the map"
    }
  }
}
""",
    "the env": "# Which card\nCUDA_VISIBLE_DEVICES=1\nNAME=café au lait\n",
    "the map": '{\n  "0": {"WHO": "Zoë"},\n  "1": {"WHO": 7}\n}\n',
    "machine": '{\n  "host": "café",\n  "cpus": 4,\n  "memory": "8G",\n  "gpus": 2\n}\n',
}
JOBS = """# Two jobs
[ -d . ] && echo café >> ran
// The second
{"command": "echo $A >> ran", "env": {"A": "Zoë"}}
"""

SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("\n", "\n\t"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "no final newline": str.rstrip,
}
saved_every_way = pytest.mark.parametrize("save", SAVED.values(), ids=list(SAVED))
encoded_otherwise = pytest.mark.parametrize("encoding, cause", [
    ("utf-16", "UTF-16"), ("utf-16-be", "UTF-16"), ("utf-32", "UTF-32"), ("cp1252", "Windows-1252"),
])


def plan(drover, files, status=0):
    for name, content in {**FILES, **files}.items():
        drover.write(f"{FOLDER}/{name}", content)
    return drover("plan", "--json", "--config", f"{FOLDER}/config", "--machine",
                  f"{FOLDER}/machine", status=status)


def assert_as_meant(result):
    report = json.loads(result.stdout)
    assert variable(report, "WHO") == ["Zoë", "7"]
    assert [(worker["command"][-1], worker["cpus"], worker["memory"], worker["gpus"])
            for worker in report["workers"]] == [("exec work café", 1.5, 4 * GIB, [1])] * 2


@saved_every_way
def test_what_a_plan_reads_may_be_saved_in_any_way(drover, save):
    assert_as_meant(plan(drover, {name: save(text) for name, text in FILES.items()}))


@pytest.mark.parametrize("name, clean, typed", [
    ("config", '"workers": 2', '"workers": "2"'),
    ("config", '"workers": 2', '"workers": 2.0'),
    ("config", "1.5", '" 1.5 "'),
    ("config", "é", "\\u00e9"),
    ("the map", '"0"', "0"),
    ("the map", "7}", '"7",},'),
    ("machine", '"cpus": 4', '"cpus": "4"'),
    ("machine", '"gpus": 2', '"gpus": "2"'),
    ("machine", '"gpus": 2', '"gpus": [{"index": "1", "node": "0", "busy": "false"}]'),
    ("machine", '"8G"', '"8 GiB"'),
    ("machine", '"8G"', f'"{8 * GIB}"'),
])
def test_values_may_be_spelled_otherwise(drover, name, clean, typed):
    assert clean in FILES[name]
    assert_as_meant(plan(drover, {name: FILES[name].replace(clean, typed)}))


@pytest.mark.parametrize("name", FILES)
@encoded_otherwise
def test_another_encoding_is_named(drover, name, encoding, cause):
    stderr = plan(drover, {name: FILES[name].encode(encoding)}, status=2).stderr
    assert f"{FOLDER}/{name}" in stderr and cause in stderr and "save it as" in stderr


@pytest.mark.parametrize("clean, typed, cause", [
    ('"workers"', "“workers”", "config:6: .*curly quote"),
    ('  "workers"', '\u00a0"workers"', "config:6: .*no-break space"),
    ('"workers"', "'workers'", "config:6: .*double quotes"),
    ("1.5", '"1,5"', "config:7: .*not a number of CPUs"),
])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_what_is_not_understood_has_its_line_and_cause(drover, clean, typed, cause, line_end):
    text = FILES["config"].replace(clean, typed).replace("\n", line_end)
    assert re.search(cause, plan(drover, {"config": text}, status=2).stderr)


@pytest.mark.parametrize("line", [
    "NAME=café au lait", "export NAME=café au lait", 'export\tNAME="café au lait"',
    "NAME = 'café au lait' # note", "NAME=café au lait\t# note",
])
def test_a_worker_gets_a_dotenv_value_without_its_wrapping(drover, line):
    path = drover.write(f"{FOLDER}/.env", f"\ufeff{line}\r\n")
    result = drover("run", "-n", 1, "--gpus", 0, "--env-files", path, "--", "sh", "-c",
                    'echo "[$NAME]"')
    assert messages(result.stdout) == ["[café au lait]"]


@saved_every_way
def test_an_lstopo_export_may_be_saved_in_any_way(drover, save):
    xml = subprocess.check_output(["lstopo-no-graphics", "-i", "numa:2 core:2 pu:2", "--of", "xml"],
                                  text=True)
    machine = drover.json("machine", "--machine", drover.write(f"{FOLDER}/a.xml", save(xml)))
    assert [node["cores"] for node in machine["nodes"]] == [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]


@saved_every_way
def test_a_job_list_may_be_saved_in_any_way(drover, folder, save):
    drover("batch", "-n", 1, "--gpus", 0, drover.write(f"{FOLDER}/jobs", save(JOBS)))
    assert read_lines(folder / "ran") == ["café", "Zoë"]


@pytest.mark.parametrize("way", ["crlf", "bom", "trailing spaces"])
def test_a_journal_that_was_edited_still_counts(drover, folder, way):
    batch = ["batch", "-n", 1, "--gpus", 0, "--journal", "done", drover.write("jobs", JOBS)]
    drover(*batch)
    drover.write("done", SAVED[way]((folder / "done").read_text()))
    assert drover.json(*batch)["skipped"] == 2


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("job", ["true", {"command": "true"}])
def test_a_json_array_is_not_taken_for_shell_commands(drover, job, indent):
    jobs = drover.write("jobs", json.dumps([job], indent=indent))
    assert "jobs:1: this is a JSON array" in drover("batch", jobs, status=2).stderr


@encoded_otherwise
def test_a_job_list_in_another_encoding_runs_nothing(drover, folder, encoding, cause):
    assert cause in drover("batch", drover.write("jobs", JOBS.encode(encoding)), status=2).stderr
    assert not (folder / "ran").exists()
