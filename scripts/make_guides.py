"""Runs the worked guides, and rewrites their output and pictures.

    python scripts/make_guides.py [PAGE ...]

A `text` block right after a `python` or `sh` block holds what that block prints. A picture is the
file of its name that the guide saves, or the figure of report.html whose caption starts with its
alt text. tests/test_docs.py runs every page's examples with these functions.
"""

import io
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from click.testing import CliRunner

from kernet_core.cli import kernet

ROOT = Path(__file__).resolve().parents[1]
GUIDES = sorted((ROOT / "docs").glob("guide-*.md"))
_STEP = re.compile(
    r"^(?P<example>```(?P<language>python|sh)\n(?P<code>.*?)^```\n)(\n```text\n.*?^```\n)?",
    re.DOTALL | re.MULTILINE,
)


def run_python(code: str, names: dict[str, Any]) -> str:
    """What the code prints. It sees `names`, and adds to them."""
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, "example", "exec"), names)
    return printed.getvalue()


def commands(code: str) -> list[str]:
    return code.replace("\\\n", "").splitlines()


def run_command(line: str) -> str:
    """What the command prints. `kernet` runs in this process, to import torch only once."""
    program, *arguments = shlex.split(line, comments=True)
    if program != "kernet":
        return subprocess.check_output([program, *arguments], encoding="utf-8")
    return (
        CliRunner().invoke(kernet, arguments, catch_exceptions=False, standalone_mode=False).output
    )


def with_fresh_output(guide: str) -> str:
    """Run a guide's examples in the current folder, and put under each what it prints."""
    names: dict[str, Any] = {}

    def run(step: re.Match[str]) -> str:
        if step["language"] == "python":
            printed = run_python(step["code"], names)
        else:
            printed = "".join(map(run_command, commands(step["code"])))
        lines = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
        return step["example"] + (f"\n```text\n{lines}```\n" if lines else "")

    return _STEP.sub(run, guide)


def pictures(guide: str) -> dict[str, str]:
    """Each picture's link and SVG, from the folder where the guide has just run."""
    found = {}
    for alt, link in re.findall(r"!\[(.*?)\]\((.*?)\)", guide):
        saved = Path(Path(link).name)
        found[link] = saved.read_text("utf-8") if saved.exists() else _report_figure(alt)
    return found


def _report_figure(caption: str) -> str:
    report = Path("report.html").read_text("utf-8")
    figures = re.findall(r"<figure>(<svg.*?</svg>)<figcaption>(.*?)<", report, re.DOTALL)
    for svg, title in figures:
        if title.startswith(caption):
            return str(svg)
    raise LookupError(f"No caption starts with '{caption}': {[title for _, title in figures]}")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or GUIDES:
        with TemporaryDirectory() as folder, chdir(folder):
            text = with_fresh_output(page.read_text("utf-8"))
            for link, svg in pictures(text).items():
                (page.parent / link).write_text(svg, "utf-8")
        page.write_text(text, "utf-8")
        print(f"Wrote {page.relative_to(ROOT)}")
