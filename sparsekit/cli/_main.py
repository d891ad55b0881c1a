"""The `sparsekit` command: finds a binary by its name, imports only that, and turns faults into one line."""

import importlib
import os
import resource
import signal
import sys
from collections.abc import Sequence
from types import FrameType
lazy import difflib
lazy import logging

from sparsekit import __version__
from sparsekit.errors import SparsekitError
lazy from sparsekit.cli._decode_pipe import try_decoding
lazy from sparsekit.cli._options import Parser
lazy from sparsekit.io.outputs import Guard, guarded_by

_FOLDER = os.path.dirname(__file__)
_INTERNAL = "INTERNAL = True"  # a binary declares this if only the recipes should call it
_OPEN_FILES = 10_240  # the most that macOS grants


def binaries() -> list[str]:
    files = (name for name in os.listdir(_FOLDER) if name.endswith(".py") and not name.startswith("_"))
    return sorted(name.removesuffix(".py").replace("_", "-") for name in files)


def _source(binary: str) -> list[str]:
    """Its lines, since importing every binary would take seconds."""
    with open(os.path.join(_FOLDER, f"{binary.replace('-', '_')}.py"), encoding="utf-8") as source:
        return source.read().splitlines()


def _overview() -> str:
    public, internal = "", ""
    for name, lines in ((name, _source(name)) for name in binaries()):
        line = f"  {name:28}{lines[0].strip('"')}\n"
        public, internal = (public, internal + line) if _INTERNAL in lines else (public + line, internal)
    return (
        f"usage: sparsekit <binary> [options] <arguments>\n\n{public}\n"
        f"Internal steps of the recipes, which may change:\n{internal}\nEach binary's --help has an example."
    )


def _run(name: str, argv: Sequence[str]) -> int:
    if name == "decompress-audio" and try_decoding(argv):
        return 0

    if name not in binaries():
        nearest = "".join(f"did you mean {match}? " for match in difflib.get_close_matches(name, binaries(), 1))
        raise SparsekitError(f"no such binary; {nearest}'sparsekit --help' lists them")
    module = importlib.import_module(f"sparsekit.cli.{name.replace('-', '_')}")
    parser = Parser(name, module.__doc__)
    module.add_arguments(parser)
    with guarded_by(Guard(name)):
        args = parser.parse(argv)
        logging.basicConfig(format=f"{name}: %(message)s", stream=sys.stderr, force=True)
        logging.getLogger("sparsekit").setLevel(logging.INFO)
        if args.print_args:
            print("sparsekit", name, *argv, file=sys.stderr)
        try:
            return module.run(args) or 0
        except Exception:
            if args.verbose > 0:
                logging.exception("Where it failed:")
            raise


def _allow_open_files() -> None:
    """Each long recording in use keeps a file open, and the usual limit is as low as 256."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < _OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _OPEN_FILES) if most >= 0 else _OPEN_FILES, most))


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def _tame_threads() -> None:
    """Keep libraries' threads from spinning, before they load. `linear.threads` gets the threads that BLAS gives up."""
    asked = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS")
    os.environ.setdefault("SPARSEKIT_NUM_THREADS", asked or str(usable_cores()))
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def _terminate(number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + number)  # unwinds, so that partial files are removed and children stopped


def main(argv: Sequence[str] | None = None) -> int:
    """Run a binary and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
        signal.signal(signal.SIGTERM, _terminate)
        _allow_open_files()
        _tame_threads()
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
        # Once glibc has freed one block this large it keeps smaller ones for reuse, instead of handing each
        # temporary array back to the kernel. That takes a third off the time of a streaming binary.
        bytes(31 << 20)
    if not argv or argv[0] in ("-h", "--help", "--version"):
        print(__version__ if "--version" in argv else _overview())
        return 0 if argv else 1
    try:
        return _run(argv[0], argv[1:])
    except SparsekitError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}; check the path, its permissions and the free space"
    except UnicodeEncodeError as error:  # Python keeps such bytes of a file's name as characters that cannot be written
        text = os.fsencode(error.object.strip()).decode(errors="backslashreplace")
        message = f"{text}: holds a name that is not UTF-8; rename it"
    except MemoryError:
        message = "ran out of memory; split the input or allow more"
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(f"{argv[0]}: {' '.join(message.splitlines())}", file=sys.stderr)
    return 1
