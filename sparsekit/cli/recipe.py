"""Write a working copy of a recipe into a new folder, to run and change outside the source tree.

e.g.: sparsekit recipe eset my_eset
"""

import logging
import shlex
import shutil
import sysconfig
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import atomic_directory

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parent.parent
_HOME = _PACKAGE if (_PACKAGE / "egs").is_dir() else _PACKAGE.parent  # a wheel holds the recipes; a checkout is beside
_PATH_SH = """\
# shellcheck shell=bash
SPARSEKIT_ROOT=$(CDPATH='' cd -- "$(dirname -- "${{BASH_SOURCE[0]}}")" && pwd)
export SPARSEKIT_ROOT LC_ALL=C PATH={scripts}:"$PATH"
"""


def _names() -> list[str]:
    return sorted(file.parent.name for file in _HOME.glob("egs/*/cmd.sh"))


def add_arguments(parser: Parser) -> None:
    parser.positional("name", f"The recipe: {', '.join(_names())}")
    parser.positional("folder", "A new or empty folder")


def run(args: Args) -> None:
    target = Path(args.folder)
    if args.name not in _names():
        raise SparsekitError(f"there is no recipe '{args.name}'; choose from: {' '.join(_names())}")
    if target.exists() and any(target.iterdir()):
        raise SparsekitError(f"{target}: is not empty; name a new folder")
    with atomic_directory(target) as folder:
        left_by_runs = shutil.ignore_patterns("data", "exp", "downloads", "__pycache__", "install.py")
        shutil.copytree(_HOME / "egs" / args.name, folder, ignore=left_by_runs, dirs_exist_ok=True)
        for shared in ("steps", "utils"):
            shutil.copytree(_HOME / shared, folder / shared, ignore=left_by_runs)
        (folder / "path.sh").write_text(_PATH_SH.format(scripts=shlex.quote(sysconfig.get_path("scripts"))), "utf-8")
        for script in folder.rglob("*.sh"):
            script.chmod(0o755 if script.read_bytes().startswith(b"#!") else 0o644)
    log.info("Try: %s", " or ".join(str(script.absolute()) for script in sorted(target.glob("run*.sh"))))
