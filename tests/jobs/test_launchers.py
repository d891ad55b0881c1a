import os
import signal
import subprocess

import pytest

from tests.helpers import ROOT, run_command, wait_until


@pytest.fixture(params=["run-local", "run-slurm"])
def launcher(request):
    if request.param == "run-slurm":
        request.getfixturevalue("slurm")
    return request.param


def test_jobs_get_their_number_a_shell_and_a_log(sparsekit, launcher, tmp_path):
    sparsekit(launcher, "--mem", "100M", "JOB=2:3", "my logs/a.JOB.log", "echo", "x  JOB", "|", "tr", "x", "y")
    lines = (tmp_path / "my logs" / "a.3.log").read_text().splitlines()
    assert lines[0] == '# echo "x  3" | tr x y' and lines[1].startswith("# Started at") and "y  3" in lines
    assert lines[-2].startswith("# Accounting: time=") and lines[-1].startswith("# Ended (code 0) at")
    assert sorted(file.name for file in (tmp_path / "my logs").iterdir()) == ["a.2.log", "a.3.log"]


def test_a_failure_anywhere_in_a_pipe_is_named_with_its_log(sparsekit, launcher, tmp_path):
    result = sparsekit(launcher, "JOB=1:3", "a.JOB.log", "ls", "/JOB/..", "/", "|", "cat", ">", "JOB.out", ok=False)
    assert "3 / 3 failed, log is in a.1.log" in result.stderr and "No such file" in result.stderr
    result = sparsekit(launcher, "JOB=1:3", "b.JOB.log", "test", "JOB", "!=", "2", ok=False)
    assert result.returncode == 1 and "1 / 3 failed, log is in b.2.log" in result.stderr


def test_jobs_get_one_blas_thread_unless_they_ask_for_more(sparsekit, launcher, tmp_path):
    show = ("printenv", "OPENBLAS_NUM_THREADS", ">>", "threads")
    sparsekit(launcher, "a.log", *show, env=os.environ | {"OPENBLAS_NUM_THREADS": "64"})
    sparsekit(launcher, "--num-threads", "2", "a.log", *show)
    assert (tmp_path / "threads").read_text() == "1\n2\n"


def test_max_jobs_run_keeps_jobs_apart(sparsekit, tmp_path):
    command = ["mkdir", "busy", "&&", "sleep", "0.1", "&&", "rmdir", "busy", "&&", "touch", "JOB"]
    sparsekit("run-local", "--max-jobs-run", "1", "JOB=1:3", "a.JOB.log", *command)
    assert all((tmp_path / name).exists() for name in "123")


@pytest.mark.parametrize("words", [["JOB=1:2", "a.log", "true"], ["JOB=0:2", "JOB.log", "true"], ["a.log"]])
def test_a_bad_call_is_one_line(sparsekit, words):
    assert sparsekit("run-local", *words, ok=False).stderr.count("\n") == 1


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_launcher_leaves_no_job_running(launcher, tmp_path, stop):
    if (launcher, stop) == ("run-slurm", signal.SIGKILL):
        pytest.skip("a killed launcher cannot call scancel")
    job = ["sh", "-c", r"echo \$\$ >new; mv new pid; exec sleep 100", "|", "cat"]
    process = subprocess.Popen(
        ["sparsekit", launcher, "a.log", *job],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((tmp_path / "pid").exists)
    pid = (tmp_path / "pid").read_text().strip()
    assert is_alive(pid)
    process.send_signal(stop)
    assert process.wait() != 0
    wait_until(lambda: not is_alive(pid))


def test_a_job_that_slurm_ends_is_reported_as_failed(sparsekit, slurm):
    result = sparsekit("run-slurm", "a.log", "scancel", "$SLURM_JOB_ID", ";", "sleep", "60", ok=False)
    assert "job failed, log is in a.log" in result.stderr


def test_slurm_s_refusal_is_passed_on(sparsekit, slurm):
    assert "Slurm refused" in sparsekit("run-slurm", "--mem", "999T", "a.log", "true", ok=False).stderr


def test_a_recipe_refuses_a_path_that_kaldi_s_launchers_would_give_to_a_shell(tmp_path):
    for work in ("my work", "a;b", "it's"):
        result = run_command(
            ROOT / "egs/eset/run.sh", "--cmd", "utils/run.pl --mem 1G", "--work", tmp_path / work, ok=False
        )
        assert "pass a plainer --work" in result.stderr


def test_a_step_with_more_jobs_than_nj_is_launched_in_turns(tmp_path):
    script = 'recipe=. train_cmd=echo SPARSEKIT_ROOT=${0%/utils/*}; . "$0"; nj=2 exp=exp; launch step 5 true'
    lines = run_command("bash", "-euc", script, ROOT / "utils/recipe.sh").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["JOB=1:2", "JOB=3:4", "JOB=5:5"]


def test_options_are_read_as_sbatch_and_kaldi_write_them(sparsekit, launcher, tmp_path):
    options = ["--exclusive", "--nice=100", "-plocal", "--cpus-per-task=2", "--gpu", "0", "-J", "mine", "--no-requeue"]
    show = "$OMP_NUM_THREADS,$SLURM_CPUS_PER_TASK,$SLURM_JOB_PARTITION,$SLURM_JOB_NAME"
    sparsekit(launcher, *options, "a.log", "echo", show, ">", "seen")
    assert (tmp_path / "seen").read_text() == ("2,2,local,mine\n" if launcher == "run-slurm" else "2,,,\n")


def test_jobs_may_be_more_and_higher_than_the_largest_array(sparsekit, slurm, tmp_path):
    (tmp_path / "scontrol").write_text("#!/bin/sh\necho 'MaxArraySize            = 3'\n")
    (tmp_path / "scontrol").chmod(0o755)
    job = ["echo", "$SLURM_ARRAY_TASK_ID", ">", "JOB", "&&", "test", "JOB", "!=", "2005"]
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = sparsekit("run-slurm", "JOB=2001:2005", "JOB.log", *job, ok=False, env=os.environ | path)
    assert [int(file.read_text()) for file in sorted(tmp_path.glob("200?"))] == [0, 1, 2, 0, 1]
    assert "1 / 5 failed, log is in 2005.log" in result.stderr


def test_the_user_s_squeue_defaults_hide_no_job(sparsekit, slurm):
    sparsekit("run-slurm", "a.log", "sleep", "12", env=os.environ | {"SQUEUE_PARTITION": "other"})


def test_a_forgotten_log_name_does_not_replace_the_script(sparsekit, tmp_path):
    (tmp_path / "job.sh").write_text("#!/bin/sh\n")
    assert "is not a log" in sparsekit("run-local", "./job.sh", "argument", ok=False).stderr
    assert (tmp_path / "job.sh").read_text() == "#!/bin/sh\n"


def test_help_to_a_reader_that_has_gone_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([ROOT / "egs/eset/run.sh", "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
