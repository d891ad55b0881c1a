"""`compute-sparse-feats` beside Whisper-tiny's encoder in PyTorch, and `find-units` beside both. Needs the extra `hf`.

Ours are whole processes, which read the audio and write their results. Whisper is timed on audio in memory after the
model has loaded, and without its padding to 30 s, which would make it ten times slower on these utterances.
"""

from collections.abc import Iterator

import soundfile
from harness import Bench, Row, time_call, time_commands

from sparsekit.features.pretrained import PretrainedEncoder
from sparsekit.features.torch_extra import fastest_placement

DIGITS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
CLIPS_A_CLASS = 30


def write_digit_clips(bench: Bench, files: dict[str, str]) -> None:
    counts = dict.fromkeys(DIGITS, 0)
    for name, _, start, length, word in map(str.split, (bench.corpora / "an4/words.ctm").read_text().splitlines()):
        if counts.get(word, CLIPS_A_CLASS) < CLIPS_A_CLASS:
            counts[word] += 1
            samples, rate = soundfile.read(files[f"0-{name}"], int(16000 * float(length)), int(16000 * float(start)))
            (bench.folder / "digits" / word).mkdir(parents=True, exist_ok=True)
            soundfile.write(bench.folder / "digits" / word / f"{counts[word]}.wav", samples, rate)


def measure(bench: Bench) -> Iterator[Row]:
    if bench.threads > 1:
        return
    scp = bench.an4_scp()
    files = dict(line.split(maxsplit=1) for line in scp.read_text().splitlines())
    waves = [soundfile.read(path, dtype="float32")[0] for path in files.values()]
    seconds = sum(map(len, waves)) / 16000
    features = time_commands(f"sparsekit compute-sparse-feats scp:{scp} ark:sparse.ark", cwd=bench.folder)
    for dtype in dict.fromkeys(["float32", fastest_placement()["dtype"]]):
        whisper = PretrainedEncoder("openai/whisper-tiny", [4], dtype=dtype)
        peer = time_call(lambda model=whisper: sum(len(model.states(wave)) for wave in waves), repeats=1)
        pace = f"{seconds / features.seconds:.0f} against {seconds / peer.seconds:.0f} times real time"
        yield Row("compute-sparse-feats, 48 minutes", features, f"Whisper-tiny, {dtype}", peer, pace)

    write_digit_clips(bench, files)
    training = time_commands("sparsekit train-unit-model digits digits.npz", cwd=bench.folder)
    yield Row(f"train-unit-model, {CLIPS_A_CLASS * len(DIGITS)} clips", training)
    search = time_commands(f"sparsekit find-units --output=found.ctm digits.npz scp:{scp}", cwd=bench.folder)
    yield Row("find-units, 48 minutes", search, "compute-sparse-feats", features)
