import re
import shutil

import numpy as np
import pytest

from sparsekit.corpora.recordings import read_mono
from sparsekit.data.datadir import DataDir
from sparsekit.io.audio import write_wave
from sparsekit.io.text import read_map
from tests.helpers import ROOT, STORED, read_results, run_command

SYSTEMS = ["ubm", "atnorm", "svm", "fused"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("speaker") / "wörk, dir"
    result = run_command(ROOT / "egs/an4/run_speaker.sh", "--work", work, "--nj", 1, "--systems", " ".join(SYSTEMS))
    assert "SYNTHETIC" in result.stderr
    return work


@pytest.fixture
def model(work):
    return work / "exp/fused/original/model.npz"


@pytest.fixture
def speakers(work):
    return work / "exp/fused/original/speakers.npz"


def scores_of(text):
    return {(speaker, key): float(score) for speaker, key, score in map(str.split, text.splitlines())}


def audio_of(work, part, speaker):
    return [path for key, path in read_map(work / f"data/speaker/original/{part}/wav.scp").items() if speaker in key]


def save(path, samples, rate=16000):
    with open(path, "wb") as stream:
        write_wave(stream, samples, rate)


def test_the_demo_recognises_its_voices_and_reports_what_its_scores_give(work, sparsekit):
    results = read_results(work)

    for system in SYSTEMS:
        eer = sparsekit("compute-eer", f"--trials={work}/data/trials", work / "exp" / system / "original/scores").stdout
        assert float(results[system, "original", "eer"]["value"]) == pytest.approx(float(eer), abs=0.01)
        assert float(eer) < 20
    assert float(results["fused", "original", "id_accuracy"]["value"]) > 90
    assert {row["corpus"] for row in results.values()} == {"synthetic-demo"}
    assert "data:image/png" in (work / "exp/report.html").read_text()


def test_a_speaker_enrolled_alone_from_files_scores_as_in_the_recipe(work, model, sparsekit):
    for name in ("synth003", "synth001"):
        sparsekit("enrol-speakers", f"--speaker={name}", "--append", model, "few.npz", *audio_of(work, "enrol", name))
    test = audio_of(work, "test", "synth001")[0]
    shutil.copy(test, few := work.parent / "a call.wav")

    found = list(scores_of(sparsekit("verify-speakers", model, "few.npz", few).stdout).values())
    best = sparsekit("verify-speakers", "--identify", "--threshold=1.5", model, "few.npz", few).stdout.split()

    expected = scores_of((work / "exp/fused/original/scores").read_text())
    assert found == pytest.approx([expected[name, "synth001-08"] for name in ("synth003", "synth001")], abs=1e-3)
    assert (best[0], best[3]) == ("synth001", "accept")


def test_long_resampled_silent_and_tiny_recordings_are_all_scored(work, model, speakers, sparsekit, tmp_path):
    path, *others = audio_of(work, "test", "synth005")
    save(tmp_path / "long.wav", np.concatenate([np.pad(read_mono(each, 16000), 80000) for each in (path, *others)]))
    save(tmp_path / "stereo.wav", np.column_stack([read_mono(path, 44100)] * 2), 44100)
    save(tmp_path / "silent.wav", np.zeros(16000))
    save(tmp_path / "tiny.wav", read_mono(path, 16000)[8000:8100])

    result = sparsekit(
        "verify-speakers", "--identify", model, speakers, *sorted(file.name for file in tmp_path.iterdir())
    )

    scores = scores_of(result.stdout)
    assert min(scores["synth005", "long.wav"], scores["synth005", "stereo.wav"]) > 2
    assert [score for (_, key), score in scores.items() if key in ("silent.wav", "tiny.wav")] == [-1000, -1000]
    assert "silent.wav" in result.stderr and "2 had no speech" in result.stderr


def test_mistakes_in_enrolling_and_verifying_are_refused(work, model, speakers, sparsekit, tmp_path):
    save(tmp_path / "silent.wav", np.zeros(16000))
    (tmp_path / "trials").write_text("synth001 silent.wav\nnobody silent.wav\n")
    faults = {
        "enrolled with model": ["verify-speakers", work / "exp/svm/original/model.npz", speakers, "silent.wav"],
        "lacks nobody": ["verify-speakers", "--trials=trials", model, speakers, "silent.wav"],
        "only silent": ["enrol-speakers", "--speaker=a", model, "new.npz", "silent.wav"],
        "--speaker=": ["enrol-speakers", model, "new.npz", "silent.wav"],
        "silent.wav: is not a sparsekit model": ["enrol-speakers", "--speaker=a", model, "silent.wav", "silent.wav"],
    }
    for message, command in faults.items():
        assert message in sparsekit(*command, ok=False).stderr
    assert not (tmp_path / "new.npz").exists()


def test_scores_after_a_codec_are_the_same_at_any_number_of_jobs(demo, tmp_path):
    options = ["--data", demo("sentences", 6), "--systems", "snorm", "--conditions", "cpi_mid", "--ubm-passes", 1]
    for jobs in (1, 2):
        run_command(ROOT / "egs/custom/run_speaker.sh", *options, "--nj", jobs, "--work", tmp_path / str(jobs))

    for name in ("exp/snorm/cpi_mid/scores", "exp/results.tsv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert "decompress-audio" in (tmp_path / "2/data/speaker/cpi_mid/background/wav.scp").read_text()


def test_librispeech_is_tested_across_sessions_and_through_a_telephone(corpora, tmp_path):
    for speaker, source in enumerate(sorted((corpora / "timit_sample").glob("dr*"))[:4], 1):
        sentences = [read_mono(str(path), 16000) for path in sorted(source.glob("*.wav"))]
        for number in range(5):
            chapter = 10 * speaker + (number >= 3 and speaker > 1)
            (folder := tmp_path / "dev" / str(speaker) / str(chapter)).mkdir(parents=True, exist_ok=True)
            samples = np.resize(np.concatenate(sentences[2 * number : 2 * number + 2]), 88000)
            save(folder / f"{speaker}-{chapter}-{number:04d}.wav", samples)
    options = ["--corpus", tmp_path / "dev", "--systems", "default", "--num-enrol", 2, "--nj", 1]

    run_command(ROOT / "egs/custom/run_speaker.sh", *options, "--work", tmp_path / "work")

    results = read_results(tmp_path / "work")
    assert [results["default", name, "cllr"]["count"] for name in ("same", "cross", "phone")] == ["9", "18", "18"]
    cross, phone = (
        scores_of((tmp_path / f"work/exp/default/{name}/scores").read_text()) for name in ("cross", "phone")
    )
    assert cross.keys() == phone.keys() and cross["2", "2-21-0003"] > phone["2", "2-21-0003"] > phone["3", "2-21-0003"]


def test_an_unknown_system_is_refused_before_any_work(tmp_path):
    result = run_command(ROOT / "egs/timit/run_speaker.sh", "--systems", "ubm ivector", "--work", tmp_path, ok=False)

    assert "not 'ivector'" in result.stderr
    assert not (tmp_path / "data").exists()


def test_stored_models_of_version_1_still_give_their_scores(sparsekit, tmp_path):
    """The sample is an `snorm` model with two speakers, trained on buzzes like this one."""
    save(tmp_path / "buzz.wav", np.arange(8000) % 100 * 50.0)

    result = sparsekit(
        "verify-speakers", STORED / "speaker_model_v1.npz", STORED / "enrolled_speakers_v1.npz", "buzz.wav"
    )

    assert scores_of(result.stdout) == pytest.approx(
        {("high", "buzz.wav"): 0.383, ("low", "buzz.wav"): 1.113}, abs=0.01
    )


def test_fused_halves_the_baselines_errors_on_real_speech(corpora, sparsekit):
    sparsekit("prepare-data", corpora / "timit_sample", "all")
    sparsekit("make-speaker-trials", "--num-enrol=4", "all", ".")
    eers = {}
    for system in ("ubm", "fused"):
        sparsekit("train-speaker-model", f"--system={system}", "background", "model.npz")
        sparsekit("enrol-speakers", "model.npz", "speakers.npz", "enrol")
        scores = sparsekit("verify-speakers", "--trials=trials", "model.npz", "speakers.npz", "test").stdout
        eers[system] = float(sparsekit("compute-eer", "--trials=trials", "-", input=scores).stdout)

    assert eers["fused"] <= eers["ubm"] / 2 < 10


def test_speakers_enrolled_by_jobs_are_those_of_one_process(work, model, sparsekit, tmp_path):
    paths = list(read_map(work / "data/speaker/original/enrol/wav.scp").values())
    names = [f"voice{number:03d}" for number in range(70)]
    tables = {"wav.scp": dict(zip(names, paths * 9, strict=False)), "utt2spk": dict(zip(names, names, strict=True))}
    DataDir(tables).write(tmp_path / "many")
    batch = re.search("enrolment_batch (.*)", sparsekit("plan-run", "speaker").stdout)[1]
    assert sparsekit("split-data-dir", f"--together={batch}", "--into=split", "many", 9).stdout == "2\n"
    for source, target in (("many", "whole.npz"), ("split/1", "1.npz"), ("split/2", "2.npz")):
        sparsekit("enrol-speakers", model, target, source)

    sparsekit("combine-speakers", model, "joined.npz", "1.npz", "2.npz")

    assert (tmp_path / "joined.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()
    assert "voice064 is in" in sparsekit("combine-speakers", model, "new.npz", "whole.npz", "2.npz", ok=False).stderr
    assert "exists already" in sparsekit("combine-speakers", model, "1.npz", "2.npz", ok=False).stderr
