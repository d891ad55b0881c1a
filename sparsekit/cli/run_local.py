"""Run jobs on this machine, as Kaldi's run.pl does, but with pipefail.

Each job gets --num-threads threads (default 1), and jobs run together up to the number of cores, or
--max-jobs-run. Other options, such as --mem, are ignored.

e.g.: sparsekit run-local JOB=1:4 exp/log/hello.JOB.log echo job JOB
"""

import os
import signal
import subprocess
import time
from contextlib import suppress

from sparsekit.cli._main import usable_cores
from sparsekit.cli._options import Args, Parser
from sparsekit.jobs.launch import USAGE, Job, end_log, parse_request, report_failures, show_progress, start_log

_POLL_SECONDS = 0.01
# The job's standard input is a pipe that only we hold open. However we end, even by SIGKILL, the watcher
# then sees its end and stops the job's whole process group.
_WATCHED = 'exec 3<&0 </dev/null; { read -r _ <&3; kill 0; } >/dev/null 2>&1 & exec bash -o pipefail -c "$0" 3<&-'


def add_arguments(parser: Parser) -> None:
    parser.take_all(USAGE)


def _start(job: Job, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    start_log(job)
    with job.log.open("ab") as log:
        command = ["bash", "-c", _WATCHED, job.command]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, process_group=0
        )


def _stop(process: subprocess.Popen[bytes]) -> int:
    """End what is left of a job, and return its status as a shell would give it."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
    process.communicate()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def run(args: Args) -> int:
    request, parent = parse_request(args.words), os.getppid()
    threads = request.number("--num-threads", 1)
    slots = request.number("--max-jobs-run", max(1, usable_cores() // threads))
    waiting, statuses = request.jobs[::-1], dict[int, int]()
    running: dict[Job, tuple[subprocess.Popen[bytes], float]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < slots:
                job = waiting.pop()
                running[job] = _start(job, os.environ | request.thread_limits()), time.monotonic()
            time.sleep(_POLL_SECONDS)
            for job, (process, started) in list(running.items()):
                if process.poll() is not None:
                    statuses[job.number] = _stop(running.pop(job)[0])
                    end_log(job, statuses[job.number], time.monotonic() - started, threads)
            if os.getppid() != parent:  # the recipe was killed, so nobody wants the results
                return 1
            if round(time.monotonic() / _POLL_SECONDS) % 20 == 0:
                show_progress(request, len(statuses), next(iter(running), None))
    finally:
        for process, _ in running.values():
            _stop(process)
        show_progress(request, len(statuses), None)
    report_failures(request, statuses)
    return 0
