"""Make the checkout's .venv and install sparsekit there, with the extras named. Does nothing once that is done."""

# An older Python must be able to parse this file, to be told that it is too old.
import fcntl
import subprocess
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON, LOCK = VENV / "bin" / "python", VENV / ".lock"
LEAST_VERSION = (3, 15)
COMPILED_EXTRAS = {"hmm", "quality", "test"}  # hmmlearn and pesq have no wheels


def is_usable() -> bool:
    """Whether .venv's Python still starts, and is new enough."""
    if sys.executable == str(PYTHON):
        return True
    check = f"import sys; sys.exit(sys.version_info < {LEAST_VERSION})"
    return PYTHON.exists() and not subprocess.run([PYTHON, "-S", "-c", check], capture_output=True).returncode


def set_aside() -> None:
    """Empty .venv without deleting anything, since it may hold packages that the user added."""
    if not (contents := [path for path in VENV.iterdir() if path != LOCK]):
        return
    if VENV.is_symlink():
        sys.exit(f"install.py: {VENV} links to an environment whose Python is too old or gone; remove the link")
    old = Path(tempfile.mkdtemp(prefix="old-", dir=VENV))
    for path in contents:
        path.rename(old / path.name)
    print(f"The Python of {VENV} is too old or gone. Its files are now in {old}, which you can delete.", flush=True)


def install(extras: list[str]) -> None:
    print(f"Installing sparsekit in {VENV}; this happens once and takes a minute or two.", flush=True)
    target = f".[{','.join(extras)}]" if extras else "."
    commands = [
        [str(PYTHON), "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", target],
        [str(PYTHON), "-m", "compileall", "-q", "sparsekit"],  # where Python may not cache it, every start would pay
    ]
    if not (VENV / "bin" / "pip").exists():
        commands.insert(0, [sys.executable, "-m", "venv", str(VENV)])
    for command in commands:
        if subprocess.run(command, cwd=ROOT).returncode:
            compiles = target in command and COMPILED_EXTRAS.intersection(extras)
            hint = " (hmmlearn and pesq need a C++ compiler and Python's headers)" if compiles else ""
            sys.exit(f"install.py: '{' '.join(command)}' failed; mend what it reports{hint}, and run again")


def main(extras: list[str]) -> None:
    if sys.version_info < LEAST_VERSION:
        sys.exit(f"install.py: {sys.executable} is too old; run this with Python 3.{LEAST_VERSION[1]} or later")
    version = zlib.crc32(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes())
    marks = [VENV / f".installed-{version}-{part}" for part in ("core", *extras)]
    if all(map(Path.exists, marks)) and is_usable():
        return
    VENV.mkdir(exist_ok=True)
    with open(LOCK, "a") as lock:  # NFS locks only a file that is open for writing
        with suppress(OSError):  # some cluster file systems have no locks at all
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_usable():
            set_aside()
        if not all(map(Path.exists, marks)):
            install(extras)
            for mark in marks:
                mark.touch()


if __name__ == "__main__":
    main(sys.argv[1:])
