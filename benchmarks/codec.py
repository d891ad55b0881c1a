"""The adaptive codec beside FLAC and WavPack, and as whole processes: on AN4, on a 2-hour recording, and as a pipe.

By itself it makes only the comparisons with peers, on any folders of audio. `@RATE` resamples them first:

    python benchmarks/codec.py --files=100 corpora/an4 words@8000

It needs `flac` and `wavpack` on PATH. Those comparisons are in CPU time.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from harness import Bench, Row, Timing, time_commands

from sparsekit.codec.stream import compress, decompress
from sparsekit.io.audio import to_pcm16
from sparsekit.io.text import read_map

RATE = 16000
LONG_SECONDS = 2 * 3600
PIPE_SECONDS = 4
PEERS = {".flac": "flac -s -8 --no-padding --no-seektable", ".wv": "wavpack -q -hh -x3"}


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _in_turns(*jobs: Callable[[], object], repeats: int) -> list[Timing]:
    """The least CPU time of each job. They take turns, so that a busy spell slows them alike."""
    seconds = np.empty((repeats, len(jobs)))
    for repeat, job in np.ndindex(seconds.shape):
        start = _cpu_seconds()
        jobs[job]()
        seconds[repeat, job] = _cpu_seconds() - start
    return [Timing(least) for least in seconds.min(axis=0)]


def against_peers(source: Path, rate: int | None, count: int, folder: Path) -> Iterator[Row]:
    """Sizes, and decoding from files in process, on `count` evenly spread recordings stored one to a file."""
    found = sorted(file for file in source.rglob("*") if file.suffix in (".wav", ".flac"))
    folder, waves = Path(tempfile.mkdtemp(dir=folder)), []
    for number, file in enumerate(found[:: max(len(found) // count, 1)][:count]):
        samples, own_rate = soundfile.read(file, dtype="int16")
        if rate:
            samples = to_pcm16(soxr.resample(samples.astype(np.float32), own_rate, rate))
        waves.append(folder / f"{number}.wav")
        soundfile.write(waves[-1], samples, rate or own_rate)
        for codec in ("lossless", "adaptive8"):
            waves[-1].with_suffix(f".{codec}").write_bytes(compress(samples, rate or own_rate, codec))
    for command in PEERS.values():
        subprocess.run([*command.split(), *waves], check=True)
    files = {
        suffix: [wave.with_suffix(suffix) for wave in waves] for suffix in (".wav", ".lossless", ".adaptive8", *PEERS)
    }
    for wave, ours in zip(waves, files[".lossless"], strict=True):
        if not np.array_equal(decompress(ours.read_bytes())[0], soundfile.read(wave, dtype="int16", always_2d=True)[0]):
            raise RuntimeError(f"{ours} does not decode to {wave}")
    sizes = {suffix: sum(file.stat().st_size for file in files[suffix]) for suffix in files}
    ours, flac, wavpack = ((sizes[".wav"] - 44 * len(waves)) / sizes[suffix] for suffix in (".lossless", *PEERS))
    saved = f"ratio {ours:.3f}, FLAC {flac:.3f}, WavPack {wavpack:.3f}: {1 - max(flac, wavpack) / ours:.1%} fewer bytes"
    lossless, lossy, peer = _in_turns(
        lambda: [decompress(file.read_bytes()) for file in files[".lossless"]],
        lambda: [decompress(file.read_bytes()) for file in files[".adaptive8"]],
        lambda: [soundfile.read(file, dtype="int16") for file in files[".flac"]],
        repeats=5,
    )
    job = f"Decode {len(waves)} files of {source.name} in process"
    yield Row(f"{job}, lossless", lossless, "FLAC through soundfile", peer, saved)
    yield Row(f"{job}, adaptive8", lossy, "FLAC through soundfile", peer)


def one_pipe(source: Path, folder: Path) -> Iterator[Row]:
    """A line of a compressed directory's wav.scp, as Kaldi runs it."""
    files = sorted(file for file in source.rglob("*") if file.suffix in (".wav", ".flac"))[:20]
    data = Path(tempfile.mkdtemp(dir=folder))
    _join(list(map(str, files)), data / "a.wav", PIPE_SECONDS)
    (data / "wav.scp").write_text(f"a {data}/a.wav\n")
    (data / "utt2spk").write_text("a a\n")

    def shell(command: str) -> Callable[[], object]:
        return lambda: subprocess.run(command, shell=True, check=True, capture_output=True, cwd=data)

    for codec in ("lossless", "adaptive8"):
        shell(f"sparsekit compress-data-dir --codec={codec} . ../{data.name}-{codec}")()
        pipe = read_map(f"{data}-{codec}/wav.scp")["a"].removesuffix("|")
        ours, peer = _in_turns(shell(pipe), shell(f"'{sys.executable}' -c 'import numpy'"), repeats=9)
        yield Row(f"Decode pipe, {PIPE_SECONDS} s, {codec}", ours, "import numpy", peer)


def _pace(seconds: float, timing: Timing) -> str:
    return f"{seconds / timing.seconds:,.0f} times real time"


def _join(files: list[str], target: Path, seconds: int) -> None:
    """The files end to end, repeated or cut to this length."""
    samples = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    soundfile.write(target, np.resize(samples, seconds * RATE), RATE)


def measure(bench: Bench) -> Iterator[Row]:
    scp, folder = bench.an4_scp(), bench.folder
    files = [line.split(maxsplit=1)[1] for line in scp.read_text().splitlines()]
    seconds = sum(soundfile.info(file).duration for file in files)
    for codec in ("adaptive4", "adaptive8", "lossless"):
        encode = bench.time_split(f"sparsekit compress-audio --codec={codec} scp:{{scp}} ark:coded{{job}}.ark", scp)
        size = sum((folder / f"coded{job}.ark").stat().st_size for job in range(bench.threads))
        ratio = 2 * RATE * seconds / size
        yield Row(f"Encode AN4, {codec}", encode, agreement=f"{_pace(seconds, encode)}; ratio {ratio:.2f}")
        decode = bench.time_split("sparsekit decompress-audio ark:coded{job}.ark ark:/dev/null", scp)
        yield Row(f"Decode AN4, {codec}", decode, agreement=_pace(seconds, decode))
    if bench.threads > 1:
        return

    yield from one_pipe(bench.corpora / "an4", folder)
    if all(shutil.which(command.split()[0]) for command in PEERS.values()):
        for name in ("an4", "timit_sample"):
            yield from against_peers(bench.corpora / name, None, 200, folder)
    else:
        print("flac or wavpack is not on PATH, so the codec is not compared with them", file=sys.stderr)

    _join(files, folder / "long.wav", LONG_SECONDS)
    for job, command in (
        ("Encode", "compress-audio long.wav long.drt"),
        ("Decode", "decompress-audio long.drt /dev/null"),
    ):
        timing = time_commands(f"sparsekit {command}", cwd=folder)
        yield Row(f"{job} one 2-hour recording, adaptive4", timing, agreement=_pace(LONG_SECONDS, timing))
    (folder / "long.wav").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=200, help="recordings to take from each folder")
    parser.add_argument("folders", nargs="+", metavar="FOLDER[@RATE]")
    args = parser.parse_args()
    sources = [
        (Path(name), int(rate) if rate else None) for each in args.folders for name, _, rate in [each.partition("@")]
    ]
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for source in sources for row in against_peers(*source, args.files, Path(folder))]
        for row in (*rows, *one_pipe(sources[0][0], Path(folder))):
            times = row.ours.seconds / row.peer.seconds
            print(f"{row.job}: {1000 * row.ours.seconds:.1f} ms, {times:.2f} times {row.peer_name}. {row.agreement}")


if __name__ == "__main__":
    main()
