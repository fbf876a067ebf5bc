"""What only a process of its own can show."""

import os
import signal
import subprocess
import sys

import pytest

import kernet_core as kc

# The real command, held once its first rows are in the output, so that a signal lands there.
PAUSED = """
import time
from kernet_core import cli
from kernet_core.storage import exports

def pausing(frames, *rest, write=exports.write_table):
    def held():
        yield next(iter(frames))
        print("writing", flush=True)
        time.sleep(120)
    write(held(), *rest)

exports.write_table = pausing
cli.main()
"""


@pytest.mark.parametrize(
    ("stop", "output"),
    [(signal.SIGTERM, "out.parquet"), (signal.SIGKILL, "out.csv")],
)
def test_an_interrupted_run_leaves_no_output(kernet, clinic, tmp_path, stop, output):
    kc.save(kernet, tmp_path / "model")
    clinic[0].to_csv(tmp_path / "new.csv", index=False)
    before = set(tmp_path.iterdir())
    words = [
        "predict",
        tmp_path / "model",
        tmp_path / "new.csv",
        "--at=30",
        "-o",
        tmp_path / output,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PAUSED, *words], **pipes) as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode
    assert not (tmp_path / output).exists()
    if stop != signal.SIGKILL or hasattr(os, "O_TMPFILE"):
        assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("words", "spared"),
    [
        ("fit --help", ["numpy", "streamlit"]),
        ("inspect example:subscribers --time absent --event absent", ["torch", "streamlit"]),
    ],
)
def test_quick_commands_import_nothing_slow(words, spared):
    command = [sys.executable, "-X", "importtime", "-m", "kernet_core.cli", *words.split()]
    report = subprocess.run(command, capture_output=True, text=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "click" in imported
    assert not imported & set(spared)
