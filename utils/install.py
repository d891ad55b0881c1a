"""Make the checkout's .venv and install sparsekit there, with the extras named. Does nothing once that is done."""

import fcntl
import shutil
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
# hmmlearn has wheels up to this Python. A later one needs a C++ compiler.
NEWEST_WITH_WHEELS = (3, 13)


def best_python() -> str:
    """This Python, unless it has no wheels and one on PATH has."""
    if sys.version_info[:2] > NEWEST_WITH_WHEELS:
        for python in filter(
            None, (shutil.which(f"python3.{minor}") for minor in range(NEWEST_WITH_WHEELS[1], 10, -1))
        ):
            if not subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode:
                return python
    return sys.executable


def remedy(base: str) -> str:
    if base != sys.executable or sys.version_info[:2] <= NEWEST_WITH_WHEELS:
        return "mend what it reports, and run again"
    return (
        f"hmmlearn has no wheel for Python 3.{sys.version_info[1]}, so install a C++ compiler and Python's headers, "
        f"or put python3.{NEWEST_WITH_WHEELS[1]} on PATH and remove {VENV}; then run again"
    )


def main(extras: list[str]) -> int:
    version = zlib.crc32(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes())
    marks = [VENV / f".installed-{version}-{part}" for part in ("core", *extras)]
    if all(map(Path.exists, marks)):
        return 0
    VENV.mkdir(exist_ok=True)
    with open(VENV / ".lock", "a") as lock:  # NFS locks only a file that is open for writing
        with suppress(OSError):  # some cluster file systems have no locks at all
            fcntl.flock(lock, fcntl.LOCK_EX)
        if all(map(Path.exists, marks)):
            return 0
        print(f"Installing sparsekit in {VENV}; this happens once and takes a minute or two.", flush=True)
        target = f".[{','.join(extras)}]" if extras else "."
        python, base = str(VENV / "bin" / "python"), sys.executable
        commands = [
            [python, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", target],
            [python, "-m", "compileall", "-q", "sparsekit"],  # where Python may not cache it, every start would pay
        ]
        if not (VENV / "bin" / "pip").exists():
            base = best_python()
            commands.insert(0, [base, "-m", "venv", str(VENV)])
        for command in commands:
            if subprocess.run(command, cwd=ROOT).returncode:
                print(f"install.py: '{' '.join(command)}' failed; {remedy(base)}", file=sys.stderr)
                return 1
        for mark in marks:
            mark.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
