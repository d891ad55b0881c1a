"""What the classes at the top of the package have in common."""

import re
import sys

import numpy as np
import pytest
import soundfile
from sklearn.base import clone

import sparsekit
from sparsekit import (
    EncoderCodes,
    ForcedAligner,
    PooledCodes,
    SparseFrameFeatures,
    SparsekitError,
    SpeakerRecogniser,
    UnitClassifier,
)
from sparsekit.corpora.recordings import read_mono
from sparsekit.features.resample import resample
from sparsekit.io.waveforms import checked_waveform
from tests.helpers import ROOT, STORED, run_command

NOISE = np.random.default_rng(0).uniform(-0.1, 0.1, (4, 4000))
USES = {
    "UnitClassifier.fit": lambda wave: UnitClassifier().fit([wave, wave], ["a", "b"]),
    "UnitClassifier.label": lambda wave: UnitClassifier.load(STORED / "unit-classifier-v2.npz").label([wave]),
    "UnitClassifier.find": lambda wave: UnitClassifier.load(STORED / "unit-classifier-v2.npz").find(wave),
    "EncoderCodes": lambda wave: EncoderCodes().transform([wave]),
    "PooledCodes": lambda wave: PooledCodes().fit([wave, wave], ["a", "b"]),
    "SparseFrameFeatures": lambda wave: SparseFrameFeatures().transform([wave]),
    "ForcedAligner": lambda wave: ForcedAligner().fit([wave], ["yes"]),
    "SpeakerRecogniser": lambda wave: SpeakerRecogniser().embed([wave]),
}


def test_dir_lists_every_public_class_and_loads_none():
    code = "import sys, sparsekit; print(*dir(sparsekit)); print(*sys.modules)"
    names, modules = map(str.split, run_command(sys.executable, "-c", code).stdout.splitlines())
    assert [name for name in names if name[0].isupper()] == sorted(sparsekit.__all__) and "numpy" not in modules
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert all(isinstance(getattr(sparsekit, name), type) and f"`{name}`" in page for name in sparsekit.__all__)


def test_the_changelog_starts_with_this_version():
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[1] == sparsekit.__version__


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_floats_on_the_16_bit_scale_are_refused_with_the_remedy(use, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", NOISE[0] / 100, 16000)
    with pytest.raises(SparsekitError, match="divide them by 32768"):
        use(read_mono(str(tmp_path / "quiet.wav"), 16000))


@pytest.mark.parametrize(
    ("samples", "message"),
    [([0, 1 << 20], "16-bit"), (np.uint8([1, 2]), "uint8"), ([0, np.nan], "NaN"), ([0, -np.inf], "infinity")],
)
def test_other_samples_that_have_no_known_scale_are_refused(samples, message):
    with pytest.raises(SparsekitError, match=message):
        checked_waveform(samples)


def test_full_scale_integers_and_floats_that_overshoot_are_taken():
    assert checked_waveform(np.int16([-32768, 32767])).tolist() == [-32768, 32767]
    assert checked_waveform([-1.5, 0.5]).tolist() == [-49152, 16384]


def test_set_params_decides_what_is_trained_also_after_loading(tmp_path):
    quick = {"calibrate": False, "unknown": False, "trim": False}
    UnitClassifier("mfcc", num_states=7, mfcc={"num_ceps": 5}, **quick).fit(NOISE, list("abab")).save(tmp_path / "m")
    loaded = UnitClassifier.load(tmp_path / "m")
    assert (loaded.num_states, loaded.mfcc) == (7, {"num_ceps": 5})
    clone(loaded).set_params(num_states=3, mfcc=None).fit(NOISE, list("abab")).save(tmp_path / "changed")
    UnitClassifier("mfcc", num_states=3, **quick).fit(NOISE, list("abab")).save(tmp_path / "plain")
    assert (tmp_path / "changed").read_bytes() == (tmp_path / "plain").read_bytes() != (tmp_path / "m").read_bytes()


def test_a_loaded_extractor_follows_a_new_sample_rate():
    extractor = SparseFrameFeatures.load(STORED / "frame_extractor_v2.npz")
    (expected,), rate = extractor.transform(NOISE[:1]), extractor.sample_rate
    (found,) = extractor.set_params(sample_rate=3 * rate).transform([resample(NOISE[0], rate, 3 * rate)])
    assert found.shape == expected.shape and np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.95
