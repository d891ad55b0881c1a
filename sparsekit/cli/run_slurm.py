"""Run jobs as one Slurm job array, with the call that Kaldi's launchers take, and wait for them.

--mem is for each job, --num-threads sets its CPUs and --max-jobs-run caps the array. Any other `--name value`
goes to sbatch. An interrupt cancels the jobs. The logs must be on a file system that the nodes share.

e.g.: sparsekit run-slurm --mem 2G JOB=1:4 exp/log/hello.JOB.log echo job JOB
"""

import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from sparsekit.cli._jobs import USAGE, Request, end_log, parse_request, report_failures, show_progress, start_log
from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError

_POLL_SECONDS = 0.2
_QUEUE_SECONDS = 3.0
_LOST_AFTER_CHECKS = 3  # a shared file system may show a job's status some seconds after it leaves the queue
_LOST = 255


def add_arguments(parser: Parser) -> None:
    parser.take_all(USAGE)


def _script(request: Request, folder: Path) -> str:
    exports = " ".join(f"{name}={value}" for name, value in request.thread_limits().items())
    cases = "".join(
        f"{job.number}) log={shlex.quote(str(job.log))} command={shlex.quote(job.command)} ;;\n" for job in request.jobs
    )
    status = f'{shlex.quote(str(folder))}/"$SLURM_ARRAY_TASK_ID"'
    return (
        f'#!/usr/bin/env bash\nexport {exports}\ncase "$SLURM_ARRAY_TASK_ID" in\n{cases}esac\n'
        'echo "# Running on $HOSTNAME" >>"$log"\nbash -o pipefail -c "$command" >>"$log" 2>&1\n'
        f'echo "$? $SECONDS" >{status}.new && mv {status}.new {status}.status\n'
    )


def _submit(request: Request, folder: Path) -> str:
    options = dict(request.options)
    cap = f"%{options.pop('--max-jobs-run')}" if "--max-jobs-run" in options else ""
    options["--cpus-per-task"] = options.pop("--num-threads", "1")
    options["--array"] = f"{request.jobs[0].number}-{request.jobs[-1].number}{cap}"
    options["--output"] = f"{str(folder).replace('%', '%%')}/%a.out"
    options.setdefault("--job-name", Path(request.log_pattern).name.partition(".")[0])
    command = ["sbatch", "--parsable", *(word for pair in options.items() for word in pair)]
    try:
        result = subprocess.run(command, input=os.fsencode(_script(request, folder)), capture_output=True)
    except FileNotFoundError:
        raise SparsekitError("sbatch is not on PATH; load Slurm, or use run-local") from None
    if result.returncode:
        raise SparsekitError(f"Slurm refused the jobs: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout.decode().strip().partition(";")[0]


def _has_left_queue(array: str) -> bool:
    """A controller that does not answer says nothing about the jobs."""
    result = subprocess.run(["squeue", "--noheader", f"--jobs={array}"], capture_output=True)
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
            status, seconds = _LOST, 0
            if f"{job.number}.status" in names:
                status, seconds = map(int, (folder / f"{job.number}.status").read_text().split())
            elif absences < _LOST_AFTER_CHECKS:
                continue
            if f"{job.number}.out" in names:  # where Slurm says why it ended a job
                with job.log.open("ab") as log:
                    log.write((folder / f"{job.number}.out").read_bytes())
            statuses[job.number] = status
            end_log(job, status, seconds, request.number("--num-threads", 1))
    return statuses


def run(args: Args) -> None:
    request = parse_request(args.words)
    for job in request.jobs:
        start_log(job)
    with tempfile.TemporaryDirectory(
        prefix=".slurm", dir=request.jobs[0].log.parent, ignore_cleanup_errors=True
    ) as name:
        folder = Path(name).absolute()
        array = _submit(request, folder)
        try:
            statuses = _wait(request, folder, array)
        except BaseException:
            subprocess.run(["scancel", array])
            raise
        finally:
            show_progress(request, 0, None)
    report_failures(request, statuses)
