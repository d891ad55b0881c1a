import copy
import json
import lzma
import zipfile

import numpy as np
import pytest
import soundfile
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sparsekit import EncoderCodes, PooledCodes, UnitClassifier
from sparsekit.corpora.demo import KINDS, make_demo
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.hmm.chain import Chain
from sparsekit.io.models import read_model, write_model
from sparsekit.io.tables import read_table
from tests.helpers import STORED


def arrays_of(data):
    waves = [soundfile.read(path)[0] for path in data.tables["wav.scp"].values()]
    return waves, np.array(list(data.tables["text"].values())), np.array(list(data.utt2spk.values()))


@pytest.fixture(scope="module")
def letters(demo):
    return arrays_of(DataDir.read(demo("letters", 48)))


def test_probabilities_are_calibrated_for_new_speakers_in_noise(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "letters", KINDS["letters"]._replace(snr=(0, 15)))
    waves, labels, speakers = arrays_of(make_demo("letters", tmp_path).data)
    model = UnitClassifier("mfcc").fit(waves[:216], labels[:216], speakers[:216])
    confidence, accuracy = model.predict_proba(waves[216:]).max(axis=1).mean(), model.score(waves[216:], labels[216:])
    assert 0.3 < accuracy < 0.95 and confidence == pytest.approx(accuracy, abs=0.1)


def test_estimators_work_in_pipelines_and_grid_search(letters):
    waves, labels, _ = letters
    pipeline = clone(make_pipeline(PooledCodes(max_updates=60), RidgeClassifier())).fit(waves[:180], labels[:180])
    assert pipeline.score(waves[180:270], labels[180:270]) > 0.3
    assert (
        make_pipeline(EncoderCodes(), RidgeClassifier())
        .fit(waves[:90], labels[:90])
        .score(waves[90:180], labels[90:180])
        > 0.6
    )
    plain = UnitClassifier("mfcc", calibrate=False, unknown=False, trim=False)
    assert GridSearchCV(plain, {"num_states": [1, 5]}, cv=2).fit(waves, labels).best_params_ == {"num_states": 5}


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({"num_states": 0}, [np.ones(900)] * 2, "ab", "^num_states is 0"),
        ({"mfcc": {"ceps": 3}}, [np.ones(900)] * 2, "ab", "mfcc has 'ceps'"),
        ({}, np.ones((300, 2)), "ab" * 150, "a column a channel"),
        ({}, [np.ones(900)] * 2, [1.0, np.nan], r"y\[1\] is nan"),
        ({}, [np.ones(900), np.ones((900, 2))], "ab", r"X\[1\]: has the shape"),
    ],
)
def test_an_estimator_s_errors_name_its_own_parameters(parameters, X, y, message):
    with pytest.raises(SparsekitError, match=message):
        UnitClassifier(**parameters).fit(X, list(y))


def test_numpy_numbers_serve_as_settings_and_labels_and_a_model_can_be_copied(letters, tmp_path):
    waves, labels, _ = letters
    numbers = np.unique(labels[:27], return_inverse=True)[1]
    model = UnitClassifier("mfcc", calibrate=False, num_states=np.int64(3)).fit(waves[:27], numbers)
    model.save(tmp_path / "m")
    for other in (UnitClassifier.load(tmp_path / "m"), copy.deepcopy(model)):
        assert other.num_states == 3 and other.label(waves[27:36]) == model.label(waves[27:36])


@pytest.mark.slow
def test_the_binaries_and_python_share_one_model_file(sparsekit, demo, letters, tmp_path):
    sparsekit("train-unit-model", demo("letters", 6), "model.npz")
    scp = f"scp:{demo('letters', 48)}/wav.scp"
    lines = sparsekit("classify-units", "--write-probabilities=ark:p.ark", "model.npz", scp).stdout.splitlines()
    model = UnitClassifier.load(tmp_path / "model.npz")
    assert [line.split()[1] for line in lines] == model.label(letters[0])
    written = [row for _, row in read_table(f"ark:{tmp_path / 'p.ark'}")]
    np.testing.assert_allclose(written, model.predict_proba(letters[0]), atol=1e-4)
    as_integers = [(wave * 32768).astype(np.int16) for wave in letters[0][:3]]
    np.testing.assert_allclose(model.predict_proba(as_integers), written[:3], atol=1e-4)


def test_paper_1_s_codes_are_exported_with_their_zeros(sparsekit, demo, tmp_path):
    data = demo("letters", 6)
    sparsekit("train-unit-model", "--system=pca", "--calibrate=false", "--num-clusters=1", data, "pca.npz")
    (tmp_path / "segments").write_text("part synth000-00 0.1 0.3\n")
    sparsekit("export-class-codes", "--class=D", "--segments=segments", "pca.npz", f"scp:{data}/wav.scp", "ark:c.ark")
    ((key, codes),) = read_table(f"ark:{tmp_path / 'c.ark'}")
    assert (key, codes.shape) == ("part", (20, 400)) and set(np.count_nonzero(codes, axis=1)) == {200}


def tones(rng, count):
    labels = np.arange(count) % 2
    frequencies = np.where(labels, 1500, 500)[:, None] + 2000 * np.arange(1600) / 8000
    return np.sin(2 * np.pi * frequencies * np.arange(1600) / 8000) * np.hanning(1600) + rng.normal(
        0, 0.1, (count, 1600)
    ), labels


def unpacked(name, folder):
    (folder / "stored.npz").write_bytes(lzma.decompress((STORED / f"unit-classifier-v1-{name}.npz.xz").read_bytes()))
    return folder / "stored.npz"


@pytest.mark.parametrize("name", ["fused", "pca_mfcc"])
def test_stored_models_of_version_1_give_what_they_gave(name, tmp_path):
    model = UnitClassifier.load(unpacked(name, tmp_path))
    expected = json.loads((STORED / "unit-classifier-v1.json").read_text())[name]
    np.testing.assert_allclose(model.predict_proba(tones(np.random.RandomState(1), 4)[0]), expected, rtol=2e-2)


def test_the_stored_model_of_version_2_gives_what_it_gave_with_its_own_encoder():
    model, expected = (
        UnitClassifier.load(STORED / "unit-classifier-v2.npz"),
        json.loads((STORED / "unit-classifier-v2.json").read_text()),
    )
    waves = tones(np.random.RandomState(1), 4)[0]
    np.testing.assert_allclose(model.predict_proba(waves), expected["probabilities"], rtol=2e-2)
    found = model.find(np.concatenate([np.pad(wave, 4000) for wave in waves]))
    assert [unit.label for unit in found] == [label for label, _ in expected["found"]] != []
    np.testing.assert_allclose([unit.start for unit in found], [start for _, start in expected["found"]], atol=0.05)


def test_a_recipe_s_stored_part_of_version_1_holds_its_planted_hmm():
    chain = Chain.from_arrays(read_model(STORED / "unit-part-v1.npz", "unit-part", 1).arrays.under("0"))
    np.testing.assert_allclose([*chain.states.means.ravel(), *chain.stay], [0, 5, 0.95, 1], atol=0.15)


def test_a_model_of_another_kind_or_a_later_version_is_refused(tmp_path):
    write_model(tmp_path / "m", "thing", 2, {}, {})
    with pytest.raises(SparsekitError, match="'thing', not 'unit-classifier'"):
        UnitClassifier.load(tmp_path / "m")
    with pytest.raises(SparsekitError, match="version 2, past 1; upgrade"):
        read_model(tmp_path / "m", "thing", 1)


def test_a_pickle_in_a_model_is_never_loaded(tmp_path):
    write_model(tmp_path / "m", "thing", 1, {}, {})
    with zipfile.ZipFile(tmp_path / "m", "a") as archive, archive.open("x.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(SparsekitError, match="only numbers"):
        read_model(tmp_path / "m", "thing", 1)


def test_damaged_models_give_a_clear_error_or_the_same_arrays(tmp_path):
    arrays, rng, refused = {"a": np.arange(6.0).reshape(2, 3), "b/c": np.array(True)}, np.random.default_rng(0), 0
    write_model(tmp_path / "m", "thing", 1, {"x": 1}, arrays)
    good = (tmp_path / "m").read_bytes()
    for _ in range(500):
        damaged = bytearray(good)
        damaged[rng.integers(len(good))] ^= 1 << rng.integers(8)
        (tmp_path / "m").write_bytes(damaged)
        try:
            found = read_model(tmp_path / "m", "thing", 1).arrays
            np.testing.assert_equal({name: found[name] for name in arrays}, arrays)
        except SparsekitError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("system", ["fused", "pca_mfcc"])
def test_a_model_whose_arrays_do_not_fit_is_refused_on_opening(tmp_path, system):
    _, header, arrays = read_model(unpacked(system, tmp_path), "unit-classifier", 1)
    for name in (name for name, array in arrays.items() if array.ndim > 1):
        write_model(
            tmp_path / "m",
            "unit-classifier",
            1,
            header,
            arrays | {name: np.zeros([size + 1 for size in arrays[name].shape], np.float32)},
        )
        with pytest.raises(SparsekitError, match="damaged"):
            UnitClassifier.load(tmp_path / "m")
