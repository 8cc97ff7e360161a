"""What the benchmarks share: their options, the corpus, and running and timing commands."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
PROGRAMS = ("lua", "zstd", "cxx", "sqlite", "libclc", "postgres", "ripgrep")
RUNNABLE = ("lua", "zstd", "cxx", "sqlite")
SECONDS = 600

Command = Sequence[str | Path]


class Failure(Exception):
    """A command or a check did not succeed."""


@dataclass(frozen=True)
class Setup:
    attrium: Path
    corpus: Path
    programs: Sequence[str]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def add_options(parser: argparse.ArgumentParser) -> None:
    corpus = os.environ.get("ATTRIUM_CORPUS", ROOT / "target/corpus")
    parser.add_argument("--attrium", type=Path, help="the binary to use, instead of building one")
    parser.add_argument("--corpus", type=Path, default=corpus, help="where the corpus is built")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS, help="default: all")


def set_up(options: argparse.Namespace) -> Setup:
    """Builds whatever is missing."""
    if not options.attrium:
        subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    subprocess.run([BENCH / "corpus/build", options.corpus, *options.programs], stdout=sys.stderr, check=True)
    attrium = options.attrium or ROOT / "target/release/attrium"
    return Setup(attrium.resolve(), options.corpus.resolve(), options.programs)


def compiler_for(program: str) -> str:
    return "clang++-22" if program == "cxx" else "clang-22"


def spell(command: Command) -> str:
    return shlex.join(map(str, command))


def output(*command: str | Path) -> str:
    """What a command prints; it must succeed."""
    done = subprocess.run(command, capture_output=True, encoding="latin-1")
    if done.returncode:
        raise Failure(f"{spell(command)}: exit {done.returncode}\n{done.stderr[:1000]}")
    return done.stdout


def run(command: Command, folder: Path, environment: Mapping[str, str] | None = None, feed: str = "") -> str:
    """What a command prints in a folder; it must succeed."""
    variables = {**os.environ, **(environment or {})}
    done = subprocess.run(command, cwd=folder, env=variables, input=feed.encode(), capture_output=True, timeout=SECONDS)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")
        raise Failure(f"{spell(command)}: exit {done.returncode}\n{said[-3000:]}")
    return done.stdout.decode(errors="replace")


def fetch_crate(crate: str, version: str, folder: Path) -> Path:
    package = '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n'
    (folder / "Cargo.toml").write_text(f'{package}[dependencies]\n{crate} = "={version}"\n')
    (folder / "lib.rs").touch()
    run(["cargo", "vendor", "--respect-source-config"], folder)
    # Else Cargo takes it for a member of any workspace that the folder is in.
    with (folder / "vendor" / crate / "Cargo.toml").open("a") as manifest:
        manifest.write("\n[workspace]\n")
    return folder / "vendor" / crate


def cost(command: Command, is_question: bool = False) -> Cost:
    """The wall-clock time and peak resident memory of one run. A question may warn, and be answered with exit 1."""
    words = list(map(str, command))
    # A child starts with its parent's peak, unless that is reset.
    Path("/proc/self/clear_refs").write_text("5")
    with tempfile.TemporaryFile() as errors:
        streams = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0), (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp(words[0], words, os.environ, file_actions=streams), 0)
        seconds, code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if code and not (is_question and code == 1 and "error:" not in said):
        raise Failure(f"{spell(command)}: exit {code}\n{said[:1000]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def race(commands: Sequence[Command], rounds: int, are_questions: bool = False) -> list[Cost]:
    """Each command's fastest run. They take turns, so that a busy spell of the machine hits them alike."""
    runs = [[cost(command, are_questions) for command in commands] for _ in range(rounds)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*runs, strict=True)]
