import re
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.report.command import command_line, spellings

WORDS = st.text("ab \"'$%!^&|<>()`\\,;@é’-=1.", min_size=1, max_size=8)


def through_command_prompt(line):
    """Microsoft's rules: cmd.exe takes out carets, and then the C runtime splits the words."""
    passed, quoted, letters = "", False, iter(line)
    for letter in letters:
        if letter == "^" and not quoted:
            passed += next(letters)
            continue
        assert quoted or letter not in "&|<>"
        quoted ^= letter == '"'
        passed += letter
    words, quoted = [""], False
    for slashes, mark, other in re.findall(r'(\\*)(")|(.)', passed):
        if mark:
            words[-1] += "\\" * (len(slashes) // 2) + '"' * (len(slashes) % 2)
            quoted ^= len(slashes) % 2 == 0
        elif other == " " and not quoted:
            words.append("")
        else:
            words[-1] += other
    return words


def through_powershell(line):
    quoted = r"""'((?:[^'’]|['’]{2})*)'|"([^"$`]*)"|([\w./:=-]+)"""
    assert re.fullmatch(f"((?:{quoted})( |$))+", line)
    return [re.sub("['’](['’])", r"\1", a) or b or c for a, b, c in re.findall(quoted, line)]


@given(st.lists(WORDS, min_size=1, max_size=3))
def test_each_shell_reads_back_the_very_words(names):
    spelled = spellings(command_line(["fit", "my data.csv"], {"name": names}))
    words = ["kernet", "fit", "my data.csv", *(word for name in names for word in ("--name", name))]
    for shell, read in {
        "macOS and Linux": shlex.split,
        "PowerShell": through_powershell,
        "Command Prompt": through_command_prompt,
    }.items():
        assert read(spelled.get(shell) or spelled[""]) == words


def test_an_ordinary_command_has_one_spelling_for_all_shells():
    options = {"event_value": "Died of Disease", "at": "12,60", "id": None, "json": True, "seed": 0}
    assert spellings(command_line(["fit", "-a.csv"], options)) == {
        "": 'kernet fit "./-a.csv" --event-value "Died of Disease" --at "12,60" --json --seed 0'
    }


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not limit address space.")
def test_under_a_memory_limit_the_report_says_which_figures_it_lacks(clinic_file, tmp_path):
    fit = f"fit {clinic_file} --time days --event status --event-value dead --id patient_id"
    script = (
        f"ulimit -v 8000000; {sys.executable} -m kernet_core.cli {fit} -o m.kernet --report r.html"
    )
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ulimit -v" in done.stderr
    report = (tmp_path / "r.html").read_text()
    assert "could not be drawn" in report
    assert "Repeating this analysis" in report
