"""Kaldi's command-line rules on top of argparse."""

import argparse
import dataclasses
import inspect
import math
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from sparsekit.errors import SparsekitError, located
from sparsekit.io.text import read_lines

Args = argparse.Namespace


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "", "false", "f", "0"):
        raise argparse.ArgumentTypeError(f"expected true or false, found '{text}'")
    return text.lower() in ("true", "t", "1", "")


def number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


class Parser(argparse.ArgumentParser):
    """Takes `--name=value` in any letter case, with `_` for `-`, a bare `--flag` for true, and `--config` files."""

    def __init__(self, name: str, description: str | None) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(f"sparsekit {name}", description=description, formatter_class=layout, allow_abbrev=False)
        self._defaults_of: dict[str, Any] = {}
        self._positionals_usage: list[str] = []
        self._takes_all = False
        self.option("--config", "", "File with one --name=value a line; the command line overrides it")
        self.option("--print-args", False, "Print the command line to standard error")
        self.option("--verbose", 0, "Above 0, show the traceback of an error")

    def option(
        self,
        name: str,
        default: bool | int | float | str,
        help: str,
        *,
        choices: Sequence[Any] | None = None,
        minimum: float | None = None,
    ) -> None:
        """Add an option of its default's type."""
        convert: Any = boolean if isinstance(default, bool) else number if isinstance(default, float) else type(default)

        def checked(text: str) -> Any:
            value = convert(text)
            if minimum is not None and value < minimum:
                raise argparse.ArgumentTypeError(f"must be {minimum:g} or more, not {text}")
            return value

        checked.__name__ = type(default).__name__
        shown = str(default).lower() if isinstance(default, bool) else default
        listed = f": {', '.join(map(str, choices))}" if choices else ""
        text = f"{help}{listed}" + (f" (default: {shown})" if shown != "" else "")
        self._defaults_of[name] = default
        metavar = checked.__name__.upper()
        self.add_argument(
            name, type=checked, default=default, choices=choices, metavar=metavar, help=text.replace("%", "%%")
        )

    def options_of(self, settings: type, *, skip: Sequence[str] = ()) -> None:
        """Add an option for each field of a dataclass. Its help is the `name : text` line of the docstring."""
        docs = "\n".join(inspect.getdoc(base) or "" for base in reversed(settings.__mro__))
        helps = dict(re.findall(r"^(\w+) : (.+)$", docs, re.MULTILINE))
        for field in dataclasses.fields(settings):
            if field.name not in skip:
                self.option(f"--{field.name.replace('_', '-')}", field.default, helps[field.name])  # type: ignore[arg-type]

    def tolerate_wave_options(self) -> None:
        """Accept the lines of an mfcc.conf that do not apply where audio is always resampled and never dithered."""
        ignored = {"--dither": 0.0, "--allow-downsample": False, "--allow-upsample": False, "--max-feature-vectors": -1}
        for name, default in ignored.items():
            self.option(name, default, "Ignored; accepted so that a Kaldi config file can be used as it is")

    def positional(self, name: str, help: str, *, nargs: str | None = None) -> None:
        """Add an argument. `wav-rspecifier` becomes `args.wav_rspecifier`."""
        self._positionals_usage.append({None: f"<{name}>", "?": f"[<{name}>]"}.get(nargs, f"<{name}>..."))
        self.usage = f"%(prog)s [options] {' '.join(self._positionals_usage)}"
        self.add_argument(name.replace("-", "_"), metavar=name, nargs=nargs, help=help.replace("%", "%%"))

    def take_all(self, usage: str) -> None:
        """Leave the whole command line unparsed in `args.words`, for a launcher."""
        self.usage, self._takes_all = f"%(prog)s {usage}", True

    def error(self, message: str) -> NoReturn:
        raise SparsekitError(f"{message}; see '{self.prog} --help'")

    def parse(self, argv: Sequence[str]) -> Args:
        if self._takes_all and "--help" not in argv[:1]:
            return Args(words=list(argv), print_args=False, verbose=0)
        words, options, positionals = list(argv), [], []
        while words:
            word = words.pop(0)
            if word == "--":
                positionals += words
                break
            if word in ("-h", "--help"):
                self.print_help()
                self.exit()
            if word.startswith("--"):
                options.append(self._canonical(word, words))
            else:
                positionals.append(word)
        configs = [word.removeprefix("--config=") for word in options if word.startswith("--config=")]
        configured = [option for path in configs if path for option in self._read_config(path)]
        args = self.parse_args([*configured, *options, *(["--", *positionals] if positionals else [])])
        args.given = {word[2:].partition("=")[0].replace("-", "_") for word in (*configured, *options)}
        return args

    def _canonical(self, word: str, following: list[str]) -> str:
        """Rewrite an option as `--name=value`, taking the next word as the value where it needs one."""
        name, equals, value = word.partition("=")
        name = name.strip().lower().replace("_", "-")
        if name not in self._defaults_of:
            self.error(f"{name} is not an option")
        if not equals and not isinstance(self._defaults_of[name], bool):
            if not following:
                self.error(f"{name} needs a value, as in {name}=VALUE")
            value = following.pop(0)
        return f"{name}={value}"

    def _read_config(self, path: str) -> list[str]:
        options = []
        for place, line in read_lines(path):
            if text := line.partition("#")[0].strip():
                with located(place):
                    if not text.startswith("--"):
                        raise SparsekitError(f"expected --name=value, found '{text}'")
                    name, _, value = self._canonical(text, []).partition("=")
                options.append(f"{name}={value.strip()}")
        return options


def settings_from[T](args: Args, settings: type[T], **overrides: Any) -> T:
    """Build a dataclass from the options that `Parser.options_of` added."""
    names = {field.name for field in dataclasses.fields(settings)}  # type: ignore[arg-type]
    return settings(**{name: value for name, value in vars(args).items() if name in names} | overrides)
