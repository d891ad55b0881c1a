"""The call that Kaldi's launchers take, and the logs that they leave."""

import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Guard

USAGE = "[--name value]... [JOB=1:N] <log-file> <command>..."
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "SPARSEKIT_NUM_THREADS",
)
# sbatch's options that take no value, or one only after `=`, and queue.pl's -V. Any other takes the next word.
_FLAGS = """--contiguous --exclusive --get-user-env --hold --ignore-pbs --nice --no-kill --no-requeue --overcommit
    --oversubscribe --parsable --propagate --quiet --reboot --requeue --spread-job --stepmgr --test-only
    --use-min-nodes --verbose --wait -H -k -O -Q -s -v -V -W""".split()  # noqa: SIM905
_SYNONYMS = {"--cpus-per-task": "--num-threads", "-c": "--num-threads", "-tc": "--max-jobs-run"}


class Job(NamedTuple):
    number: int
    log: Path
    command: str


class Request(NamedTuple):
    options: list[tuple[str, str | None]]
    jobs: list[Job]
    log_pattern: str

    def number(self, option: str, default: int) -> int:
        value = dict(self.options).get(option) or str(default)
        if not value.isdecimal() or int(value) < 1:
            raise SparsekitError(f"{option} is '{value}'; give 1 or more")
        return int(value)

    def thread_limits(self) -> dict[str, str]:
        return dict.fromkeys(_THREAD_VARIABLES, str(self.number("--num-threads", 1)))


def _quoted(word: str) -> str:
    """As run.pl: only white space is protected, so that an escaped | or > acts inside the job."""
    if word.split() == [word]:
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def _take_option(words: list[str]) -> tuple[str, str | None]:
    """Remove the first option from the words: `--name value`, `--name=value`, `-n value`, `-nvalue` or a flag."""
    word = words.pop(0)
    name, equals, attached = word.partition("=")
    if word == "-pe":  # Grid Engine's `-pe smp 4`, which run.pl takes too
        del words[0]
        name = "--num-threads"
    elif not word.startswith("--") and word not in ("-tc", "-sync"):
        name, equals, attached = word[:2], word[2:], word[2:]
    name = name.replace("_", "-")
    if name in _FLAGS and not equals and not (name == "--nice" and re.fullmatch(r"-?[0-9]+", words[0])):
        return name, None
    return _SYNONYMS.get(name, name), attached if equals else words.pop(0) if words else None


def parse_request(words: list[str]) -> Request:
    options, array, words = [], None, list(words)
    while len(words) > 1:
        if words[0].startswith("-"):
            options.append(_take_option(words))
        elif array is None and (array := re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0])):
            words = words[1:]
        else:
            break
    if len(words) < 2:
        raise SparsekitError(f"expected: {USAGE}")
    log, command = words[0], " ".join(map(_quoted, words[1:]))
    if array is None:
        return Request(options, [Job(1, Path(log), command)], log)
    name, first, last = array[1], int(array[2]), int(array[3] or array[2])
    if not 1 <= first <= last:
        raise SparsekitError(f"{array[0]} is not a range of jobs; write {name}=1:N")
    if first < last and name not in log:
        raise SparsekitError(f"{log}: would be shared by {last - first + 1} jobs; put {name} in its name")
    jobs = [Job(n, Path(log.replace(name, str(n))), command.replace(name, str(n))) for n in range(first, last + 1)]
    return Request(options, jobs, log.replace(name, "*" if first < last else str(first)))


def start_log(job: Job) -> None:
    if job.log.suffix != ".log" and job.log.is_file() and job.log.stat().st_size:
        if b"\n# Started at " not in job.log.read_bytes():  # a forgotten log name would put a script in its place
            raise SparsekitError(f"{job.log}: is not a log, and would be replaced by one; expected: {USAGE}")
        Guard("").back_up([job.log], job.log.parent)
    job.log.parent.mkdir(parents=True, exist_ok=True)
    job.log.write_text(f"# {job.command}\n# Started at {time.ctime()}\n#\n", errors="surrogateescape")


def end_log(job: Job, status: int, seconds: float, threads: int) -> None:
    with job.log.open("a") as log:
        log.write(f"# Accounting: time={seconds:.0f} threads={threads}\n")
        log.write(f"# Ended (code {status}) at {time.ctime()}, elapsed time {seconds:.0f} seconds\n")


def last_message(job: Job) -> str:
    with job.log.open("rb") as log:
        log.seek(max(0, log.seek(0, 2) - 4096))
        lines = log.read().decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if line.strip() and not line.startswith("#")), "")


def show_progress(request: Request, finished: int, running: Job | None) -> None:
    """Keep one line up to date on a terminal. With no job running, clear it."""
    if sys.stderr.isatty():
        line = f"  {finished}/{len(request.jobs)} jobs done  {last_message(running)}" if running else ""
        print(f"\r\033[K{line[:79]}", end="", file=sys.stderr, flush=True)


def report_failures(request: Request, statuses: dict[int, int]) -> None:
    """Name the failed jobs with their logs, and quote why the first one failed."""
    failed = [job for job in request.jobs if statuses[job.number]]
    if failed:
        share = f"{len(failed)} / {len(request.jobs)}" if len(request.jobs) > 1 else "job"
        logs = ", ".join(str(job.log) for job in failed) if len(failed) <= 3 else request.log_pattern
        numbers = " ".join(str(job.number) for job in failed)
        cause = f"status {statuses[failed[0].number]}: {last_message(failed[0]) or 'no output'}"
        raise SparsekitError(f"{share} failed, log is in {logs} (job {numbers}); {cause}")
