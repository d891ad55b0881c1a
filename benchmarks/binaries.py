"""The binaries as whole processes, at each size.

The recipes' own steps are timed by `stages`. Left out are those that need a network, a cluster or PyTorch.
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness import AN4, LONG, ONE_FILE, SIZES, TENFOLD, Bench, Growth, time_commands
from sizes import make_sizes

SEVERAL_SPEAKERS = (AN4, TENFOLD, LONG)
TRAINED = f"../{AN4}"
TYPED = "awk 'length($1) > 6 && !/[(]/ { print $1 }' lexicon.txt | head -n 50 >typed"


class Case(NamedTuple):
    """A command that runs in a size's folder, where it finds what the earlier ones wrote. `before` is not timed."""

    command: str
    sizes: tuple[str, ...] = SIZES
    streams: bool = True
    before: str = ""
    note: str = ""


def learner(command: str) -> Case:
    return Case(command, SEVERAL_SPEAKERS, streams=False)


CASES = (
    Case("compute-mfcc-feats scp:whole/wav.scp ark,scp:mfcc.ark,mfcc.scp"),
    Case("compute-fbank-feats --num-mel-bins=80 scp:whole/wav.scp ark:/dev/null"),
    Case("compute-plp-feats scp:whole/wav.scp ark:/dev/null"),
    Case("add-deltas scp:mfcc.scp ark:deltas.ark"),
    Case("compute-cmvn-stats ark:deltas.ark ark:cmvn.ark"),
    Case("apply-cmvn --norm-vars ark:cmvn.ark ark:deltas.ark ark:/dev/null"),
    Case("compute-vad scp:mfcc.scp ark:/dev/null"),
    Case("paste-feats ark:mfcc.ark ark:deltas.ark ark:/dev/null"),
    Case("copy-feats --compress ark:deltas.ark ark:/dev/null", note=" to compressed"),
    Case("copy-feats ark:mfcc.ark ark,t:mfcc.txt", note=" to text"),
    Case("copy-feats ark:mfcc.txt ark:/dev/null", note=" from text"),
    Case("extract-frames scp:whole/wav.scp ark:/dev/null"),
    Case("extract-segments scp:whole/wav.scp words ark:/dev/null"),
    Case("wav-copy scp:whole/wav.scp ark:/dev/null"),
    Case("add-white-noise whole noisy"),
    Case("validate-data-dir --no-feats cut"),
    Case("fix-data-dir cut"),
    Case("subset-data-dir --per-spk cut 1 subset"),
    Case("split-data-dir --into=split cut 8"),
    Case("make-speaker-folds cut folds", SEVERAL_SPEAKERS),
    Case("prepare-data cut utterances"),
    Case("prepare-units --ctm=words.ctm --classes=eset utterances units", SEVERAL_SPEAKERS),
    Case("train-aligner --lexicon=lexicon.txt utterances aligner.npz"),
    Case(
        f"align-data --model={TRAINED}/aligner.npz --lexicon=lexicon.txt utterances aligned.ctm", note=" by monophones"
    ),
    Case("align-data --write-skipped=skipped whole shipped.ctm", note=", shipped"),
    Case("find-units --words=typed --output=typed.ctm default whole", before=TYPED, note=", typed, shipped"),
    Case("make-sparse-feats --nj=2 default whole shipped", note=" --nj=2, shipped"),
    Case("enrol-speakers --overwrite default shipped.npz whole", streams=False, note=", shipped"),
    Case("compare-ctm words.ctm aligned.ctm"),
    learner("train-unit-model units fused.npz"),
    Case(f"classify-units --segments=words {TRAINED}/fused.npz scp:whole/wav.scp labels"),
    Case(f"find-units --output=found.ctm {TRAINED}/fused.npz scp:whole/wav.scp"),
    Case("compute-sparse-feats scp:whole/wav.scp ark:/dev/null", note=", shipped"),
    Case(
        "export-class-codes --class=B --segments=words ../pca.npz scp:whole/wav.scp ark:/dev/null",
        before="test -e ../pca.npz || sparsekit train-unit-model --system=pca --calibrate=false units ../pca.npz",
    ),
    learner("train-sparse-extractor cut phones.ctm extractor.npz"),
    Case(f"make-sparse-feats {TRAINED}/extractor.npz whole sparse"),
    Case("compress-audio scp:whole/wav.scp ark:compressed.ark"),
    Case("decompress-audio ark:compressed.ark ark:/dev/null"),
    Case("compress-data-dir whole small"),
    Case("compute-mse scp:whole/wav.scp scp:small/wav.scp"),
    Case("compute-snr scp:whole/wav.scp scp:small/wav.scp"),
    Case("compute-pesq scp:whole/wav.scp scp:small/wav.scp"),
    Case("compute-stoi scp:whole/wav.scp scp:small/wav.scp"),
    Case("gmm-global-init-from-feats --num-gauss=512 --num-iters=4 ark:deltas.ark ubm", SEVERAL_SPEAKERS),
    Case(f"gmm-global-acc-stats {TRAINED}/ubm ark:deltas.ark stats"),
    Case("gmm-global-sum-accs sum stats stats"),
    Case(f"gmm-global-est {TRAINED}/ubm sum /dev/null", SEVERAL_SPEAKERS),
    Case(f"extract-supervectors {TRAINED}/ubm ark:deltas.ark ark:/dev/null"),
    Case("compute-speaker-feats whole ark:/dev/null"),
    Case("make-speaker-trials cut sets", SEVERAL_SPEAKERS),
    learner("train-speaker-model sets/background speaker.npz"),
    Case(f"enrol-speakers {TRAINED}/speaker.npz enrolled.npz whole", streams=False),
    Case(f"combine-speakers {TRAINED}/speaker.npz all.npz enrolled.npz", streams=False, before="rm -f all.npz"),
    Case(f"verify-speakers --output=scores {TRAINED}/speaker.npz {TRAINED}/enrolled.npz whole"),
    Case(
        "compute-eer marked",
        streams=False,
        before="""awk '{ print $3, NR % 9 == 1 ? "target" : "nontarget" }' scores >marked""",
    ),
    Case("compute-min-dcf marked", streams=False),
    Case("list-codecs all", (ONE_FILE,)),
    Case("recipe eset written", (ONE_FILE,), before="rm -rf written"),
    Case("run-local job.log true", (ONE_FILE,)),
    Case("make-demo-corpus demo", (ONE_FILE,)),
)


def measure(bench: Bench) -> Iterator[Growth]:
    folders = make_sizes(bench)
    for case in CASES:
        name, timings = f"`{case.command.split()[0]}`{case.note}", {}
        # AN4 goes first, since the others read its models.
        for size in sorted(set(case.sizes) & folders.keys(), key=lambda size: size != AN4) if bench.wants(name) else ():
            if case.before:
                time_commands(case.before, cwd=folders[size], repeats=1)
            timings[size] = time_commands(f"sparsekit {case.command}", cwd=folders[size], repeats=1)
        if timings:
            yield Growth(name, timings, case.streams)
