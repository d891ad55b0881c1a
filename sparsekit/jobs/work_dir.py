"""The list of what recipes have made in a work folder, which is all that a later run may delete or replace.

Kaldi and the shell write some of those files. So a run claims its output paths while they hold nothing foreign, and
what then appears in them is recorded as ours.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sparsekit.errors import SparsekitError
from sparsekit.io import made_dirs
from sparsekit.io.guard import is_signed
from sparsekit.io.made_dirs import MARK, UNLISTED_NAMES, all_files, checksum, some_of
from sparsekit.io.text import write_lines
from sparsekit.jobs.stamps import stamped_files

log = logging.getLogger(__name__)

_REMEDY = "pass another --work"
_LEFTOVER = re.compile(r"(?:^|/)(?:\.DS_Store$|\.[^/]+\.partial(?:/|$))")
# Version 0.1 kept no list. Besides what its stamps name, it wrote these.
_UNSTAMPED = re.compile(
    rf"""exp/(?:results_\w+\.tsv|report_\w+\.html)
    |(?:data/(?:speaker|kaldi)|exp/(?:codec|align|background|[^/]+/[^/]+/data\.[0-9]+))/(?:.*/)?(?:{UNLISTED_NAMES}
        |trials|ctm|units\.ctm|aligner\.npz|feats\.[0-9]+\.(?:ark|scp)|\w+\.dubm|[0-9]+\.acc|sum)
    |exp/[^/]+/[^/]+/(?:(?:ratio|mse|snr|pesq|stoi|scores|predictions|\.part|\.speakers)(?:\.[0-9]+)?
        |(?:model|speakers)(?:\.[0-9]+)?\.npz|class_scores/trial[0-9]+_fold[0-9.]+ark|\w+/trial[0-9]+_fold[0-9]+/[\w.]+npz
        |fold[0-9]/(?:tree|ali\.1\.gz|final\.mdl|tmp/.*|decode/(?:HCLG\.fst|lattices|[0-9]+\.txt)))
    |exp/sparse/extractor\.[0-9]\.npz|exp/unit_feats/.*\.(?:ark|scp|npz|npy)""",
    re.VERBOSE,
)


@dataclass
class Ledger:
    """Names are relative to the work folder. `claimed` and `foreign` describe a run that has not ended."""

    made: dict[str, str] = field(default_factory=dict)
    claimed: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)


class WorkDir:
    def __init__(self, path: Path) -> None:
        self._root = path
        self._file = path / "exp" / "stages" / "made"
        self._ledger = Ledger(**json.loads(self._file.read_bytes())) if self._file.exists() else self._from_stamps()

    def claim(self, replaced: Sequence[Path], kept: Sequence[Path], inputs: Sequence[str]) -> None:
        """Start a run, which will replace some paths and may add to others. Raise if that would lose anything."""
        # A data directory may be a link to another disk, and is then replaced there.
        replaced = [path.resolve() if path.is_symlink() and path.parent.name == "data" else path for path in replaced]
        made_dirs.check_no_input(self._root, [file for path in replaced for file in all_files(path)], inputs, _REMEDY)
        unsure = self._recover()
        foreign, edited = list[str](), list[str]()
        for path in replaced:
            unknown = [name for name in self._files([path]) if name not in self._ledger.made and name not in unsure]
            if (path / MARK).exists():  # the binary that replaces it spares what Kaldi's scripts have added
                plan = made_dirs.sort_files(path)
                precious = {self._name(path / name) for name in plan.foreign + made_dirs.audio_among(plan.deleted)}
                foreign += filter(precious.__contains__, unknown)
            else:
                foreign += unknown
                edited += filter(self._is_edited, self._files([path]))
        if foreign:
            raise SparsekitError(
                f"{self._root}: this run would replace files that no recipe made ({some_of(sorted(set(foreign)))}); "
                f"move them, or {_REMEDY}"
            )
        self._back_up(unsure, sorted(set(edited)))
        others = set(self._files(kept)) - set(self._files(replaced)) - self._ledger.made.keys()
        self._ledger.claimed, self._ledger.foreign = list(map(self._name, (*replaced, *kept))), sorted(others)
        self._save()

    def record(self, *, is_last: bool) -> None:
        """Note what the run has written so far."""
        if not self._ledger.claimed:
            return
        since, made = self._file.stat().st_ctime_ns, self._ledger.made
        for name in self._appeared():
            if name not in made or (self._root / name).lstat().st_ctime_ns >= since:
                made[name] = checksum(self._root / name)
        self._ledger.made = {name: value for name, value in made.items() if os.path.lexists(self._root / name)}
        if is_last:
            self._ledger.claimed, self._ledger.foreign = [], []
        self._save()

    def _appeared(self) -> list[str]:
        return sorted(set(self._files(self._root / name for name in self._ledger.claimed)) - set(self._ledger.foreign))

    def _recover(self) -> set[str]:
        """After a run was killed: take what is plainly its work, and return what may as well be someone's."""
        unsure = set()
        for name in self._appeared():
            file = self._root / name
            is_marked = any((self._root / folder / MARK).exists() for folder in Path(name).parents)
            if is_signed(file) or (is_marked and re.fullmatch(rf".*/{UNLISTED_NAMES}", name)):
                self._ledger.made[name] = checksum(file)
            elif name not in self._ledger.made and not is_marked:
                unsure.add(name)
        return unsure

    def _is_edited(self, name: str) -> bool:
        return self._ledger.made.get(name, "") not in ("", checksum(self._root / name))

    def _back_up(self, moved: Iterable[str], copied: Iterable[str]) -> None:
        actions = dict.fromkeys(copied, shutil.copy2) | dict.fromkeys(sorted(moved), shutil.move)
        if actions:
            backup = made_dirs.new_backup(self._root / "exp")
            for name, action in actions.items():
                (backup / name).parent.mkdir(parents=True, exist_ok=True)
                action(self._root / name, backup / name)
            log.warning("%s has what was edited, or left by a run that was killed: %s", backup, some_of(actions))

    def _from_stamps(self) -> Ledger:
        exp, stamped = self._root / "exp", stamped_files(self._file.parent)
        if stamped is None:
            return Ledger()
        names = [*stamped, *filter(_UNSTAMPED.fullmatch, self._files([exp, self._root / "data"]))]
        for copy in (exp / "results.tsv", exp / "report.html"):
            originals = exp.glob(f"{copy.stem}_*{copy.suffix}")
            if copy.exists() and checksum(copy) in map(checksum, originals):
                names.append(self._name(copy))
        return Ledger(dict.fromkeys(names, ""))

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def _files(self, paths: Iterable[Path]) -> list[str]:
        names = (self._name(file) for path in paths for file in all_files(path))
        return [name for name in names if not _LEFTOVER.search(name)]

    def _save(self) -> None:
        write_lines(self._file, [json.dumps(asdict(self._ledger), indent=0)])
