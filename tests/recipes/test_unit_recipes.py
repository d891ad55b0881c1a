import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
import soundfile

from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.io.models import read_model
from sparsekit.io.tables import read_table
from sparsekit.io.text import read_map
from tests.helpers import ROOT, read_results, run_command, wait_until

QUICK = ("--system-opts", "--max-updates=40")


@pytest.fixture
def recipe(tmp_path):
    def run(name, *options, work="work", **more):
        return run_command(ROOT / "egs" / name / "run.sh", "--work", work, *options, cwd=tmp_path, **more)

    return run


def scores(work):
    """Every probability of a run, however jobs shared them out."""
    files = work.glob("exp/*/*/class_scores/*.ark")
    return {(*file.parts[-4:-2], key): row.tobytes() for file in files for key, row in read_table(f"ark:{file}")}


@pytest.mark.parametrize(
    ("name", "systems"), [("eset", []), ("timit", ["--systems", "mfcc"]), ("hindi_cv", ["--systems", "mfcc"])]
)
def test_a_demo_beats_chance_and_says_that_it_is_synthetic(recipe, tmp_path, name, systems):
    result, work = recipe(name, *systems), tmp_path / "work"
    assert "SYNTHETIC" in result.stderr and "--corpus" in result.stderr.splitlines()[-1]
    assert "SYNTHETIC" in (work / "exp" / "report.html").read_text("utf-8")
    truth, results = load_data_dir(work / "data" / "all").tables["text"], read_results(work)
    for (system, condition, _), row in results.items():
        predictions = read_map(work / "exp" / system / condition / "predictions")
        assert predictions.keys() == truth.keys() and row["corpus"] == "synthetic-demo"
        assert float(row["value"]) == pytest.approx(
            100 * np.mean([predictions[k] == truth[k] for k in truth]), abs=1e-3
        )
        assert float(row["value"]) > 40
    if not systems:
        assert (
            float(results["fused", "clean", "accuracy"]["value"])
            > float(results["mfcc", "clean", "accuracy"]["value"]) + 5
        )


def test_fused_wins_on_the_real_e_set(recipe, corpora, tmp_path):
    recipe("eset", "--corpus", corpora / "an4", "--ctm", corpora / "an4" / "words.ctm")
    results = {system: float(row["value"]) for (system, _, _), row in read_results(tmp_path / "work").items()}
    assert results["mfcc"] >= 84 and results["fused"] >= 97.3


def test_results_are_the_same_at_any_nj_and_under_either_launcher(recipe, demo, tmp_path, request):
    options = ("--data", demo("letters", 6), "--systems", "fused pooled pca_mfcc", "--conditions", "babble_multi")
    recipe("custom", *options, *QUICK, "--nj", "1", work="one")
    for work, jobs, cmd in (("local", "8", "sparsekit run-local"), ("slurm", "2", "sparsekit run-slurm --mem 1G")):
        if work == "slurm":
            request.getfixturevalue("slurm")
        recipe("custom", *options, *QUICK, "--nj", jobs, "--cmd", cmd, work=work)
        assert scores(tmp_path / "one") == scores(tmp_path / work) != {}
        assert read_results(tmp_path / "one") == read_results(tmp_path / work)


def test_a_moved_run_goes_on_takes_another_system_and_disowns_a_fold_trained_by_hand(recipe, sparsekit, demo, tmp_path):
    shutil.copytree(demo("letters", 6), tmp_path / "data")
    work = tmp_path / "work"
    recipe("custom", "--data", "data", "--systems", "mfcc", "--num-states", "3", "--nj", "1", work="first")
    (tmp_path / "first").rename(work)
    first, model = read_results(work), work / "exp/mfcc/fold1/model.npz"
    made = model.stat().st_mtime_ns

    assert "--num-states 3" in recipe("custom", "--stage", "3", "--systems", "mfcc plp").stderr

    assert model.stat().st_mtime_ns == made and list(read_results(work).items())[:-1] == list(first.items())
    assert (
        "num_states '3', not '4'; rerun with --stage 4"
        in recipe("custom", "--stage", "5", "--num-states", "4", ok=False).stderr
    )
    sparsekit(
        "train-unit-model", "--system=mfcc", "--calibrate=false", "--unknown=false", work / "data/fold1/train", model
    )
    assert (
        "model.npz, which was changed since; rerun with --stage 4" in recipe("custom", "--stage", "5", ok=False).stderr
    )
    recipe("custom", "--stage", "4", "--systems", "mfcc")
    assert [system for system, _, _ in read_results(work)] == ["mfcc", "plp"] and first.items() <= read_results(
        work
    ).items()
    assert (work / "exp/.backup/exp/mfcc/fold1/model.npz").exists()


def test_odd_paths_and_labels_stay_text_and_own_features_make_rows(recipe, sparsekit, demo, tmp_path):
    data, folder = DataDir.read(demo("letters", 6)), tmp_path / "my dätä"
    odd = {"B": "<b>", "C": "a/b", "D": "$(touch${IFS}ran)", "E": "का"}
    data.tables["text"] = {key: odd.get(label, label) for key, label in data.tables["text"].items()}
    data.write(folder)
    sparsekit("compute-fbank-feats", "--frame-shift=20", f"scp:{folder}/wav.scp", f"ark,scp:f.ark,{folder}/feats.scp")
    before, work = {file: file.read_bytes() for file in folder.iterdir()}, "w ö'rk, $(touch ran)"
    options = ("--data", folder.name, "--systems", "mine_hmm", "--feats")
    assert "mine_hmm" in recipe("custom", *options, f"mine={folder.name}/feats.scp:0.02", work=work).stdout
    assert [system for system, _, _ in read_results(tmp_path / work)] == ["mine_hmm", "mine"]
    page = (tmp_path / work / "exp" / "report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page and "का" in page and not list(tmp_path.rglob("ran"))
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    sparsekit("compute-mfcc-feats", f"scp:{folder}/wav.scp", "ark,scp:other.ark,other.scp")
    log = recipe("custom", "--stage", "2", "--systems", "mine", "--feats", "mine=other.scp", work=work).stderr
    assert "Left out the earlier row mine_hmm" in log
    assert [system for system, _, _ in read_results(tmp_path / work)] == ["mine"]
    assert "give the shift" in recipe("custom", *options, f"mine={folder.name}/feats.scp", work=work, ok=False).stderr
    assert not list((tmp_path / work / "exp").glob("results*")) + list((tmp_path / work).glob("exp/*/*/predictions"))


def test_one_speaker_at_mixed_rates_with_a_noise_file_runs(recipe, tmp_path):
    rng, tables = np.random.default_rng(0), {"wav.scp": {}, "text": {}, "utt2spk": {}}
    for number in range(20):
        key, rate = f"s-{number:02d}", (8000, 8000, 44100)[number % 3]
        tone = np.sin(2 * np.pi * (500, 1500)[number % 2] * np.arange(rate // 4) / rate) * np.hanning(rate // 4)
        soundfile.write(tmp_path / f"{key}.wav", 0.3 * tone + rng.normal(0, 0.003, len(tone)), rate)
        tables["wav.scp"][key], tables["text"][key], tables["utt2spk"][key] = f"{key}.wav", str(number % 2), "s"
    DataDir(tables).write(tmp_path / "data")
    soundfile.write(tmp_path / "noise.wav", rng.normal(0, 0.1, 19980), 19980)
    noise = ("--conditions", "clean babble", "--noise", "noise.wav", "--snr", "-40")
    log = recipe("custom", "--data", "data", "--nj", "4", "--systems", "mfcc", "--trials", "2", *noise).stderr
    assert "share speakers" in log and "6 of 20 recordings will be resampled to 8000 Hz" in log
    clean, noisy = (float(row["value"]) for row in read_results(tmp_path / "work").values())
    assert clean == 100 and noisy < 80


def test_babble_is_mixed_from_training_speakers_only_and_an_earlier_split_s_folds_go(sparsekit, demo, tmp_path):
    sparsekit("prepare-data", demo("letters", 6), "utterances")
    for split in ("stratified", "speakers"):
        sparsekit("prepare-units", "--trim=false", f"--split={split}", "utterances", "units")
        folds = sparsekit("make-unit-folds", "units", "folds").stdout.split()
        assert sorted(path.name for path in (tmp_path / "folds").iterdir()) == [f"fold{fold}" for fold in folds]
    assert list(read_map(tmp_path / "folds/fold2/talkers/spk2utt")) == ["synth000", "synth002", "synth003", "synth004"]


def test_a_fold_s_model_gives_the_predictions_and_a_logged_line_can_be_changed(recipe, sparsekit, demo, tmp_path):
    recipe("custom", "--data", demo("letters", 6), "--shots", "2", "--nj", "1")
    work = tmp_path / "work"
    for system in ("mfcc", "fused"):
        lines = sparsekit("classify-units", work / f"exp/{system}/fold2/model.npz", work / "data/fold2/test").stdout
        found = dict(line.split()[:2] for line in lines.splitlines())
        assert len(found) == 18 and found.items() <= read_map(work / f"exp/{system}/clean/predictions").items()
    value = float(read_results(work)["fused", "clean", "accuracy"]["value"])
    assert f"Accuracy {value:.2f}" in (work / "exp/fused/clean/accuracy").read_text()
    line = next(
        line
        for line in (work / "exp/log/train_unit_model.1.log").read_text().splitlines()
        if line.startswith("sparsekit")
    )
    changed = line.replace("--system=mfcc", "--system=mfcc --num-states=2").replace("fold1/model.npz", "mine.npz")
    assert "on 18 units" in run_command("bash", "-c", changed).stderr
    mine, theirs = (
        read_model(work / "exp/mfcc" / name, "unit-classifier", 2).arrays for name in ("mine.npz", "fold1/model.npz")
    )
    assert [len(arrays["mfcc/final/0/stay"]) for arrays in (mine, theirs)] == [2, 5]


def processes_using(folder):
    listing = subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True).stdout
    return [line for line in listing.splitlines() if str(folder) in line]


def test_a_run_killed_in_each_stage_resumes_to_the_results_of_a_clean_one(recipe, demo, tmp_path):
    options, work = ("--data", demo("letters", 6), "--systems", "pca_mfcc", "--nj", "2"), tmp_path / "killed"
    recipe("custom", *options, work="clean")
    for stage, stop in enumerate(
        [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL], 1
    ):
        with subprocess.Popen(
            [ROOT / "egs" / "custom" / "run.sh", *options, "--work", work, "--stage", str(max(stage - 1, 1))],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            next(line for line in process.stderr if f"Stage {stage}:" in line)
            wait_until(
                lambda stage=stage: any(
                    ("run-commands" if 1 < stage < 6 else "bin/sparsekit") in line for line in processes_using(work)
                )
            )
            os.killpg(process.pid, stop)
        wait_until(lambda: not processes_using(work))
        assert process.returncode and not (work / "exp" / "results.tsv").exists()
    recipe("custom", *options, "--stage", "6", work=work)
    assert scores(work) == scores(tmp_path / "clean") and read_results(work) == read_results(tmp_path / "clean")


def test_a_second_run_in_the_same_folder_is_refused(recipe, demo, tmp_path):
    launcher = tmp_path / "stall"
    launcher.write_text("#!/bin/sh\ntouch stalled\nread -r _\n")
    launcher.chmod(0o755)
    options = ["--data", demo("letters", 6), "--work", "work"]
    with subprocess.Popen(
        [ROOT / "egs/custom/run.sh", *options, "--cmd", "./stall"], cwd=tmp_path, stdin=subprocess.PIPE
    ):
        wait_until((tmp_path / "stalled").exists)
        assert "another run is using it" in recipe("custom", *options, ok=False).stderr


def test_a_full_disk_fails_the_stage_clearly_and_leaves_no_archive(recipe, demo, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    log = recipe("custom", "--data", demo("letters", 6), "--systems", "mfcc", ok=False, preexec_fn=cap).stderr
    assert "free space" in log and "resume with --stage 2" in log
    assert not [file for file in (tmp_path / "work" / "exp" / "unit_feats").rglob("*") if file.is_file()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--systems", "mfc"], "no system 'mfc'"),
        (["--conditions", "noisy"], "no condition 'noisy'"),
        (["--stage=3"], "--stage 3"),
        (["--stag", "3"], "not an option"),
        (["--nj", "two"], "whole number"),
        (["--corpus", "nowhere"], "not a folder"),
        (["--systems", "mfcc", "pca"], "quote a list"),
    ],
)
def test_a_bad_option_is_one_line_before_any_work(recipe, tmp_path, options, cause):
    message = recipe("eset", *options, ok=False).stderr
    assert cause in message and message.count("\n") == 1 and not (tmp_path / "work" / "data").exists()
