"""What tests in several folders share."""

import csv
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STORED = ROOT / "tests" / "stored"


def run_command(*words, ok=True, **options):
    """Run a program and check its status. A failure must be a message, never a traceback."""
    result = subprocess.run([str(word) for word in words], capture_output=True, **{"text": True} | options)
    assert (result.returncode == 0) == ok, f"status {result.returncode}: {result.stderr}"
    assert "Traceback" not in str(result.stderr), result.stderr
    return result


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def read_results(work):
    """A recipe's results.tsv, by (system, condition, metric)."""
    with open(work / "exp" / "results.tsv", encoding="utf-8") as file:
        return {(row["system"], row["condition"], row["metric"]): row for row in csv.DictReader(file, delimiter="\t")}
