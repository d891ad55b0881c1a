"""Make the checkout's .venv and install sparsekit there, with the extras named. Does nothing once that is done."""

import fcntl
import subprocess
import sys
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def main(extras: list[str]) -> int:
    version = zlib.crc32(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes())
    marks = [VENV / f".installed-{version}-{part}" for part in ("core", *extras)]
    VENV.mkdir(exist_ok=True)
    with open(ROOT / "pyproject.toml") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH if all(map(Path.exists, marks)) else fcntl.LOCK_EX)
        if all(map(Path.exists, marks)):
            return 0
        print(f"Installing sparsekit in {VENV}; this happens once and takes a minute or two.", flush=True)
        target = f".[{','.join(extras)}]" if extras else "."
        python = str(VENV / "bin" / "python")
        commands = [
            [python, "-m", "pip", "install", "--quiet", "--editable", target],
            [python, "-m", "compileall", "-q", "sparsekit"],  # where Python may not cache it, every start would pay
        ]
        if not (VENV / "bin" / "pip").exists():
            commands.insert(0, [sys.executable, "-m", "venv", str(VENV)])
        for command in commands:
            if subprocess.run(command, cwd=ROOT).returncode:
                print(f"install.py: '{' '.join(command)}' failed; mend what it reports, and run again", file=sys.stderr)
                return 1
        for mark in marks:
            mark.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
