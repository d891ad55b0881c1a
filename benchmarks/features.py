"""The feature binaries against Kaldi's, and start-up."""

from collections.abc import Iterator

from harness import Bench, Row, compare_archives, time_commands


def measure(bench: Bench) -> Iterator[Row]:
    for kind, copies in (("mfcc", 10), ("fbank", 10), ("plp", 10), ("mfcc", 1)):
        scp, command = bench.an4_scp(copies), f"compute-{kind}-feats --dither=0 scp:{{scp}}"
        ours = bench.time_split(f"sparsekit {command} ark:ours{{job}}.ark", scp)
        theirs = bench.time_split(f"{command} ark:theirs{{job}}.ark", scp)
        agreement = compare_archives(bench.folder / "ours0.ark", bench.folder / "theirs0.ark", 2e-3)
        yield Row(f"{kind} of {'8 hours' if copies == 10 else '48 minutes'}", ours, "Kaldi", theirs, agreement)
    if bench.threads == 1:
        yield Row("`sparsekit --help`", time_commands("sparsekit --help", cwd=bench.folder))
        one_file = f"sparsekit compute-mfcc-feats 'scp:head -n 1 {scp} |' ark:one.ark"
        yield Row("mfcc of one file", time_commands(one_file, cwd=bench.folder))
