"""Each stage of the three pipelines, at each size that has enough speakers. Memory is the largest process's."""

from collections.abc import Iterator

from harness import EGS, ONE_FILE, Bench, Growth, time_commands
from sizes import make_sizes

# For each pipeline: its command, and its stages.
PIPELINES = {
    "Units": (
        "eset/run.sh --corpus cut --ctm words.ctm",
        ("prepare", "features", "dictionaries", "train", "classify", "report"),
    ),
    "Speakers": (
        "custom/run_speaker.sh --data cut",
        ("prepare", "compress", "UBMs", "train and enrol", "score", "report"),
    ),
    "Codec": ("custom/run_codec.sh --data whole --systems adaptive4", ("prepare", "compress", "score", "report")),
}


def measure(bench: Bench) -> Iterator[Growth]:
    folders = make_sizes(bench)
    for pipeline, (script, stages) in PIPELINES.items():
        sizes = [size for size in folders if size != ONE_FILE or pipeline == "Codec"]
        for number, stage in enumerate(stages, 1):
            if bench.wants(job := f"{pipeline} {number}: {stage}"):
                command = (
                    f"'{EGS}'/{script} --work {pipeline} --nj {bench.threads} --stage {number} --stop-stage {number}"
                )
                yield Growth(job, {size: time_commands(command, cwd=folders[size], repeats=1) for size in sizes})
        if bench.wants(job := f"{pipeline}: --stage 3 of a finished run"):
            command = f"'{EGS}'/{script.split()[0]} --work {pipeline} --stage 3"
            yield Growth(job, {size: time_commands(command, cwd=folders[size], repeats=1) for size in sizes})
