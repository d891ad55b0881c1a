"""Which of a recipe's steps have to run, by the stamps that earlier runs left in its work folder.

A step has rows, such as one for each system. A row's stamp says what it was made from and what it made, so it tells
whether the row is up to date. Only `io.manifest` tells whether a file may be deleted.
"""

import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from sparsekit.errors import SparsekitError, some_of
from sparsekit.io.manifest import Entry, digest_of
from sparsekit.io.outputs import Guard, files_under, is_audio, prune
from sparsekit.io.streams import files_in_script, files_of_source, remove, walk_files
from sparsekit.io.text import write_lines
lazy from sparsekit.data.moved_archives import moved_script

log = logging.getLogger(__name__)

RECIPE, REPORT, ONLY_ROW = "recipe", "report", "."
_RESULTS = ("exp/results.tsv", "exp/report.html")
_REMEDY = "pass another --work"


@dataclass
class Stamp:
    """Paths are relative to the work folder if they lie in it. Outputs may be patterns.

    `token` stands for all that went into the files, and is empty until they are finished. `edits` stands for later
    changes by hand, which count as input to later steps.
    """

    settings: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    token: str = ""
    edits: str = ""


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class WorkDir:
    """A stamp's key is `pipeline step row`."""

    def __init__(self, path: Path, pipeline: str) -> None:
        self._root, self._pipeline, self._guard = path.resolve(), pipeline, Guard(RECIPE)
        self._file = self._root / "exp" / "stages" / "stamps.json"
        try:
            stored = json.loads(self._file.read_bytes() if self._file.exists() else '{"work": "", "stamps": {}}')
            self._old_root, self._stamps = stored["work"], {key: Stamp(**it) for key, it in stored["stamps"].items()}
        except ValueError, LookupError, TypeError:
            raise SparsekitError(f"{self._file}: is damaged; remove it, and rerun with --stage 1") from None

    def open(self) -> None:
        """Remove what a killed run left half done. If the folder was moved or copied, point its tables at its files."""
        for leftover in [*self._root.glob("exp/**/.*.[0-9]*.partial"), *self._root.glob("data/**/.*.[0-9]*.partial")]:
            remove(leftover)
        if self._old_root in ("", str(self._root)):
            return
        for stamp in self._stamps.values():
            for name in (name for name in stamp.files if name.endswith(".scp") and (self._root / name).is_file()):
                is_intact = digest_of(script := self._root / name) == stamp.files[name]
                write_lines(script, moved_script(script, Path(self._old_root), self._root))
                if is_intact:
                    stamp.files |= self._record([script])
        log.info("This work folder was %s; its tables now name the files here", self._old_root)
        self._old_root = ""
        self._save()

    def plan(self, terms: Iterable[str]) -> Stamp:
        """A term is a setting (`name=value`), an input (`@path`) or an output (`>path`, or `+path` to go on with)."""
        stamp = Stamp()
        for term in terms:
            if term[0] in ">+":
                stamp.outputs.append(term[0] + self._name(term[1:]))
            elif term[0] != "@":
                name, _, value = term.partition("=")
                stamp.settings[name] = value.replace(f"{self._root}/", "")
            elif term != "@":
                stamp.inputs[self._name(term[1:])] = self._fingerprint(self._name(term[1:]))
        return stamp

    def key(self, step: str, row: str = ONLY_ROW) -> str:
        return f"{self._pipeline} {step} {row}"

    def was_begun(self, key: str) -> bool:
        return key in self._stamps

    def fault(self, key: str, wanted: Stamp, *, accept_edits: bool = False) -> str | None:
        """Why a row's files cannot be used, if they cannot. Edits under `data/` may be accepted, but never others."""
        stamp = self._stamps.get(key)
        if not (stamp and stamp.token):
            return f"has not finished in {self._root}, or another recipe has replaced its output"
        for name in sorted(stamp.settings.keys() | wanted.settings.keys()):
            if (earlier := stamp.settings.get(name, "")) != (value := wanted.settings.get(name, "")):
                return f"was run with {name} '{earlier}', not '{value}'"
        for name in (name for name, value in wanted.inputs.items() if value not in stamp.inputs.values()):
            return f"was not made from {self._root / name} as it is now"
        if len(stamp.inputs) > len(wanted.inputs):
            return f"was made from {self._root / min(stamp.inputs.keys() - wanted.inputs.keys())} too"
        changed = {name: now for name, then in stamp.files.items() if (now := digest_of(self._root / name)) != then}
        for name, now in changed.items():
            if not (now and accept_edits and name.startswith("data/")):
                return f"made {self._root / name}, which {'was changed since' if now else 'is missing'}"
        if stamp.edits != (edits := _hash(changed) if changed else ""):
            stamp.edits = edits
            self._save()
        return None

    def current_rows(self, step: str, settings: dict[str, str]) -> list[str]:
        """The step's rows that are up to date and have no other value for any of these settings, oldest first."""
        rows, prefix = [], self.key(step, "")
        for key, stamp in [(key, stamp) for key, stamp in self._stamps.items() if key.startswith(prefix)]:
            values = {name: settings.get(name, value) for name, value in stamp.settings.items()}
            if fault := self.fault(key, Stamp(values, {name: self._fingerprint(name) for name in stamp.inputs})):
                log.info("Left out the earlier row %s, which %s", key.removeprefix(prefix), fault)
            else:
                rows.append(key.removeprefix(prefix))
        return rows

    def begin(self, rows: dict[str, Stamp], sources: Sequence[str]) -> None:
        """Clear the outputs of these rows, and the results, so that a run that fails leaves none."""
        report, deleted, backed_up = Stamp(outputs=[f">{name}" for name in _RESULTS]), set[Path](), set[Path]()
        for key, stamp in [(self.key(REPORT), report), *rows.items()]:
            for file, is_ours in self._old_files(stamp, self._stamps.get(key)).items():
                (deleted if is_ours else backed_up).add(file)
        for source in {*sources, *(name for stamp in rows.values() for name in stamp.inputs)}:
            self._guard.note_inputs(partial(files_of_source, self._root / source))
        self._guard.check_no_input(self._root, sorted(deleted | backed_up), _REMEDY)
        outputs = {output[1:] for stamp in self._stamps.values() for output in stamp.outputs}
        if foreign := sorted(map(self._name, backed_up - set(self._files(outputs)))):
            raise SparsekitError(
                f"{self._root}: this run would replace files that no recipe made ({some_of(foreign)}); "
                f"move them, or {_REMEDY}"
            )
        gone = set(map(self._name, deleted | backed_up))
        for stamp in self._stamps.values():
            stamp.token = stamp.token if gone.isdisjoint(stamp.files) else ""
        cleared = [output[1:] for stamp in rows.values() for output in stamp.outputs]
        self._guard.back_up(sorted(backed_up), self._root, self._root / "exp")
        for file in deleted - backed_up:
            file.unlink()
        for path in (path for pattern in cleared for path in self._paths(pattern)):
            prune(path)
        self._stamps |= rows
        self._save()

    def _old_files(self, stamp: Stamp, earlier: Stamp | None) -> dict[Path, bool]:
        """The files in a row's way, each with whether it may be deleted. Audio may only if it will be made again."""
        earlier = earlier or Stamp(inputs=stamp.inputs, token="?")
        is_same_input, found = list(earlier.inputs.values()) == list(stamp.inputs.values()), {}
        resumed = {output for output in stamp.outputs if output[0] == "+" and earlier.settings == stamp.settings}
        for output in dict.fromkeys([*earlier.outputs, *stamp.outputs]):
            for file in self._files([output[1:]]):
                entry = self._guard.manifests.unchanged(file)
                # What a binary wrote there after the step had finished was run by hand.
                is_ours = entry is not None and (entry.command == RECIPE or not earlier.token)
                if not (is_ours and is_same_input and output in resumed):
                    found[file] = is_ours and (is_same_input or not is_audio(file))
        return found

    def end(self, keys: Iterable[str], *, is_finished: bool) -> None:
        """Record what these rows wrote. Kaldi and the shell write some of it, and keep no manifest."""
        for stamp in (self._stamps[key] for key in keys):
            files = self._record(self._files(output[1:] for output in stamp.outputs))
            if is_finished:
                # An scp names this folder, which may move, so the outside audio that it names stands for it.
                parts = [self._outside(name) if name.endswith(".scp") else digest for name, digest in files.items()]
                stamp.files, stamp.token = files, _hash([stamp.settings, list(stamp.inputs.values()), parts])
        self._save()

    def _record(self, files: Iterable[Path]) -> dict[str, str]:
        folders, digests = defaultdict[Path, dict[str, Entry]](dict), {file: digest_of(file) for file in files}
        for file, digest in digests.items():
            folders[file.parent][file.name] = Entry(digest, RECIPE)
        for folder, entries in folders.items():
            self._guard.manifests.add(folder, entries)
        return {self._name(file): digest for file, digest in digests.items()}

    def _outside(self, script: str) -> list[object]:
        files = sorted(map(Path, files_in_script(self._root / script)))
        return [self._describe(file) for file in files if not file.is_relative_to(self._root)]

    def _describe(self, file: Path) -> object:
        """A corpus is too large to read at every start. In this folder, a copy would have other times."""
        if file.is_relative_to(self._root):
            return self._name(file), digest_of(file)
        return str(file), (status := file.stat()).st_size, status.st_mtime_ns

    def _fingerprint(self, name: str) -> str:
        """The token of the step that made an input. For any other, its content, and the state of its audio."""
        for stamp in self._stamps.values():
            if stamp.token and any(Path(name).is_relative_to(output[1:]) for output in stamp.outputs):
                return stamp.token + stamp.edits
        path = self._root / name
        if path.is_dir() and not (path / "utt2spk").is_file():
            ours = (self._root / "data", self._root / "exp") if self._root.is_relative_to(path) else ()
            files = (file for file in walk_files(path) if file.exists() and not any(map(file.is_relative_to, ours)))
            return _hash(list(map(self._describe, files)))
        tables = sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]
        scripts = (file for file in tables if file.suffix == ".scp")
        audio = sorted({Path(file).absolute() for script in scripts for file in files_in_script(script)})
        return _hash([[digest_of(file.resolve()) for file in tables], list(map(self._describe, audio))])

    def _name(self, path: str | Path) -> str:
        whole = Path(os.path.abspath(path))
        return str(whole.relative_to(self._root) if whole.is_relative_to(self._root) else whole)

    def _paths(self, pattern: str) -> list[Path]:
        start, rest = os.path.split(pattern) if os.path.isabs(pattern) else (self._root, pattern)
        return sorted(Path(start).glob(rest))

    def _files(self, patterns: Iterable[str]) -> list[Path]:
        return [file for pattern in patterns for path in self._paths(pattern) for file in files_under(path)]

    def _save(self) -> None:
        stamps = {key: asdict(stamp) for key, stamp in self._stamps.items()}
        write_lines(self._file, [json.dumps({"work": self._old_root or str(self._root), "stamps": stamps}, indent=1)])
