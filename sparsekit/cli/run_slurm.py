"""Run jobs as Slurm job arrays, with the call that Kaldi's launchers take, and wait for them.

--mem is for each job, --num-threads sets its CPUs, --gpu its GPUs, and --max-jobs-run caps the array. Any other option
goes to sbatch. An interrupt cancels the jobs. The logs must be on a file system that the nodes share.

e.g.: sparsekit run-slurm --mem 2G JOB=1:4 exp/log/hello.JOB.log echo job JOB
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.jobs.launch import USAGE, Request, end_log, parse_request, report_failures, show_progress, start_log

_POLL_SECONDS = 0.2
_QUEUE_SECONDS = 3.0
_LOST_AFTER_CHECKS = 3  # a shared file system may show a job's status some seconds after it leaves the queue
_LOST = 255
_DEFAULT_ARRAY_SIZE = 1001


def add_arguments(parser: Parser) -> None:
    parser.take_all(USAGE)


def _script(request: Request, folder: Path) -> str:
    exports = " ".join(f"{name}={value}" for name, value in request.thread_limits().items())
    cases = "".join(
        f"{task}) log={shlex.quote(str(job.log))} command={shlex.quote(job.command)} ;;\n"
        for task, job in enumerate(request.jobs)
    )
    status = f'{shlex.quote(str(folder))}/"$SLURM_ARRAY_TASK_ID"'
    return (
        f'#!/usr/bin/env bash\nexport {exports}\ncase "$SLURM_ARRAY_TASK_ID" in\n{cases}esac\n'
        'echo "# Running on $HOSTNAME" >>"$log"\nbash -o pipefail -c "$command" >>"$log" 2>&1\n'
        f'echo "$? $SECONDS" >{status}.new && mv {status}.new {status}.status\n'
    )


def _sbatch_options(request: Request, folder: Path) -> list[str]:
    """Of an option that is given twice, sbatch takes the last."""
    words, cap = [f"--job-name={Path(request.log_pattern).name.partition('.')[0]}"], ""
    for name, value in request.options:
        if name == "--max-jobs-run":
            cap = f"%{request.number(name, 1)}"
        elif name == "--gpu":
            words += [f"--gres=gpu:{value}"] if value != "0" else []
        elif name not in ("--num-threads", "-V"):
            words.append(name if value is None else f"{name}={value}" if name.startswith("--") else name + value)
    return [
        *words,
        f"--cpus-per-task={request.number('--num-threads', 1)}",
        f"--array=0-{len(request.jobs) - 1}{cap}",
        f"--output={str(folder).replace('%', '%%')}/%a.out",
    ]


def _ask_slurm(*command: str) -> subprocess.CompletedProcess[bytes]:
    """Without the user's defaults, such as SQUEUE_PARTITION, which would hide our jobs."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(command, capture_output=True, env=environment)


def _array_size() -> int:
    config = _ask_slurm("scontrol", "show", "config").stdout if shutil.which("scontrol") else b""
    limits = re.findall(rb"(?:MaxArraySize *= *|max_array_tasks=)([1-9][0-9]*)", config)
    return min(map(int, limits), default=_DEFAULT_ARRAY_SIZE)


def _submit(request: Request, folder: Path) -> str:
    command = ["sbatch", "--parsable", *_sbatch_options(request, folder)]
    try:
        result = subprocess.run(command, input=os.fsencode(_script(request, folder)), capture_output=True)
    except FileNotFoundError:
        raise SparsekitError("sbatch is not on PATH; load Slurm, or use run-local") from None
    if result.returncode:
        raise SparsekitError(f"Slurm refused the jobs: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout.decode().strip().partition(";")[0]


def _has_left_queue(array: str) -> bool:
    """A controller that does not answer says nothing about the jobs."""
    result = _ask_slurm("squeue", "--noheader", "--all", f"--jobs={array}")
    return b"Invalid job id" in result.stderr or not (result.returncode or result.stdout.strip())


def _wait(request: Request, folder: Path, array: str) -> dict[int, int]:
    statuses: dict[int, int] = {}
    absences, asked, parent = 0, time.monotonic(), os.getppid()
    while unfinished := [job for job in request.jobs if job.number not in statuses]:
        show_progress(request, len(statuses), unfinished[0])
        time.sleep(_POLL_SECONDS)
        if os.getppid() != parent:
            raise SparsekitError("the recipe was killed, so its jobs are cancelled")
        if time.monotonic() - asked > _QUEUE_SECONDS:
            absences, asked = absences + 1 if _has_left_queue(array) else 0, time.monotonic()
        names = set(os.listdir(folder))
        for job in unfinished:
            status, seconds, task = _LOST, 0, job.number - request.jobs[0].number
            if f"{task}.status" in names:
                status, seconds = map(int, (folder / f"{task}.status").read_text().split())
            elif absences < _LOST_AFTER_CHECKS:
                continue
            if f"{task}.out" in names:  # where Slurm says why it ended a job
                with job.log.open("ab") as log:
                    log.write((folder / f"{task}.out").read_bytes())
            statuses[job.number] = status
            end_log(job, status, seconds, request.number("--num-threads", 1))
    return statuses


def _run_array(request: Request) -> dict[int, int]:
    with tempfile.TemporaryDirectory(
        prefix=".slurm", dir=request.jobs[0].log.parent, ignore_cleanup_errors=True
    ) as name:
        folder = Path(name).absolute()
        array = _submit(request, folder)
        try:
            return _wait(request, folder, array)
        except BaseException:
            _ask_slurm("scancel", array)
            raise
        finally:
            show_progress(request, 0, None)


def run(args: Args) -> None:
    request, statuses = parse_request(args.words), dict[int, int]()
    for job in request.jobs:
        start_log(job)
    size = _array_size() if len(request.jobs) > 1 else 1
    for first in range(0, len(request.jobs), size):  # in turn, so that --max-jobs-run holds for all
        statuses |= _run_array(request._replace(jobs=request.jobs[first : first + size]))
    report_failures(request, statuses)
