#!/usr/bin/env python3
"""Builds OpenCL tests of Debian's piglit as LLVM IR, and reads the expected values that their sources hold.

DIRECTORY gets LEVEL/NAME.bc for spir64, NAME.json in `tests`, and index.tsv with each file's name, source and flags.
A file that clang-22 refuses by itself is left out. What is already there is kept.
"""

import argparse
import json
import math
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import ROOT, Failure

LEVELS = {"O0": ["-O0"], "O2": ["-O2"], "O2g": ["-O2", "-g"]}
INSTALLED = "usr/lib/x86_64-linux-gnu/piglit"
WRITTEN, GENERATED = "tests/cl/program/execute", "generated_tests/cl"
# The generated tests repeat themselves for every type, so only some types are taken.
SOURCES = [
    f"{WRITTEN}/*.cl",
    *(f"{WRITTEN}/builtin/{kind}/*.cl" for kind in ("convert", "math")),
    *(
        f"{WRITTEN}/builtin/atomic/*_{operation}-{space}.cl"
        for operation in ("add", "min", "cmpxchg", "xchg")
        for space in ("local", "global-return")
    ),
    *(f"{GENERATED}/builtin/{kind}/*.cl" for kind in ("common", "math", "relational")),
    *(f"{GENERATED}/builtin/int/builtin-{scalar}-*.cl" for scalar in ("char", "ulong")),
    f"{GENERATED}/builtin/misc/builtin-shuffle*-int-*.cl",
    *(
        f"{GENERATED}/{access}/*-{scalar}-{space}.cl"
        for access in ("vload", "vstore")
        for scalar in ("float", "short")
        for space in ("global", "private")
    ),
]
# How `struct` spells each scalar type of OpenCL C.
FORMATS = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "long": "q", "ulong": "Q"}
FORMATS |= {"half": "e", "float": "f", "double": "d"}
FLOATS = "efd"
TYPE = re.compile(r"([a-z]+)(\d*)(?:\[(\d+)\])?")
IMAGE_KEYS = ("image_type", "image_width", "image_height", "image_channel_order", "image_channel_data_type")


@dataclass
class Argument:
    """`kind` is value, buffer, local, image or sampler. Contents are little-endian bytes, in hexadecimal."""

    kind: str
    scalar: str = "int"
    lanes: int = 1
    size: int = 0
    input: str | None = None
    expected: str | None = None
    tolerance: float = 0
    in_ulp: bool = False
    settings: dict[str, str] = field(default_factory=dict)


@dataclass
class Test:
    name: str
    kernel: str
    global_size: list[int]
    local_size: list[int] | None
    global_offset: list[int] | None
    arguments: list[Argument]


@dataclass(frozen=True)
class Program:
    directory: Path
    name: str
    source: Path
    flags: Sequence[str]

    def bitcode(self, level: str) -> Path:
        return self.directory / level / f"{self.name}.bc"

    def tests(self) -> list[Test]:
        return parse(self.source.read_text(encoding="latin-1"))


def sections(source: str) -> Iterator[list[tuple[str, str]]]:
    """The keys and values of `[config]`, and then of each `[test]`, in the comment between `/*!` and `!*/`."""
    comment = source.partition("/*!")[2].partition("!*/")[0]
    comment = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", comment))
    for section in re.split(r"^\s*\[\w+\]\s*$", comment, flags=re.MULTILINE)[1:]:
        lines = (line.partition(":") for line in section.splitlines() if line.strip())
        yield [(key.strip(), value.strip()) for key, _, value in lines]


def scalar_bytes(word: str, form: str) -> bytes:
    hexadecimal = "0x" in word.lower()
    if form not in FLOATS:
        size = struct.calcsize(form)
        return (int(word, 16 if hexadecimal else 10) % (1 << 8 * size)).to_bytes(size, "little")
    value = float.fromhex(word) if hexadecimal else float(word)
    try:
        return struct.pack(f"<{form}", value)
    except OverflowError:
        return struct.pack(f"<{form}", math.copysign(math.inf, value))


def parse_argument(words: list[str]) -> Argument:
    """An `arg_in` or `arg_out` after its index, with the values as `input`."""
    argument = Argument(words.pop(0) if words[0] in ("buffer", "image", "sampler") else "value")
    if argument.kind == "sampler":
        argument.settings = dict(zip(words[::2], words[1::2], strict=True))
        return argument
    for key in (key for key in IMAGE_KEYS if key in words):
        at = words.index(key)
        argument.settings[key] = words[at + 1]
        del words[at : at + 2]
    if "tolerance" in words:
        at = words.index("tolerance")
        argument.tolerance, argument.in_ulp = float(words[at + 1]), words[-1] == "ulp"
        del words[at:]
    match = TYPE.fullmatch(words.pop(0))
    if not match or match[1] not in FORMATS:
        raise Failure("an argument has an unknown type")
    argument.scalar, argument.lanes = match[1], int(match[2] or 1)
    form, lanes = FORMATS[argument.scalar], argument.lanes
    count = len(words) // lanes if argument.kind == "image" else int(match[3] or 1)
    padding = bytes(struct.calcsize(form) * (lanes == 3))
    argument.size = count * (lanes * struct.calcsize(form) + len(padding))
    if words == ["NULL"]:
        argument.kind = "local"
        return argument
    repeats = words[0] == "repeat"
    values = [scalar_bytes(word, form) for word in words[repeats:]]
    if repeats:
        values *= -(-count * lanes // len(values))
    elif len(values) != count * lanes:
        raise Failure(f"an argument has {len(values)} values, not {count * lanes}")
    argument.input = b"".join(b"".join(values[i * lanes : (i + 1) * lanes]) + padding for i in range(count)).hex()
    return argument


def parse_test(entries: Sequence[tuple[str, str]]) -> Test:
    arguments: dict[int, Argument] = {}
    for direction in ("arg_in", "arg_out"):
        for index, *words in (value.split() for key, value in entries if key == direction):
            argument = parse_argument(words)
            if direction == "arg_out":
                before = arguments.get(int(index))
                argument.expected, argument.input = argument.input, before.input if before else None
                argument.size = max(argument.size, before.size if before else 0)
            arguments[int(index)] = argument
    last = dict(entries)
    dimensions = int(last.get("dimensions", 1))

    def sizes(key: str) -> list[int] | None:
        return [int(word, 0) for word in last[key].split()[:dimensions]] if key in last else None

    shape = sizes("global_size") or [1] * dimensions, sizes("local_size"), sizes("global_offset")
    return Test(last.get("name", ""), last["kernel_name"], *shape, [arguments[i] for i in sorted(arguments)])


def parse(source: str) -> list[Test]:
    """A test takes from `[config]` what it does not set itself."""
    config, *tests = sections(source)
    return [parse_test(config + test) for test in tests]


def rank(value: float, form: str) -> int:
    """Neighbouring floats have neighbouring ranks, and both zeros have 0."""
    magnitude = int.from_bytes(struct.pack(f"<{form}", abs(value)), "little")
    return -magnitude if value < 0 else magnitude


def close(argument: Argument, got: float, expected: float) -> bool:
    form = FORMATS[argument.scalar]
    if got == expected:
        return True
    if form in FLOATS and not (math.isfinite(got) and math.isfinite(expected)):
        return math.isnan(got) and math.isnan(expected)
    in_ulp = form in FLOATS and argument.in_ulp
    return abs(rank(got, form) - rank(expected, form) if in_ulp else got - expected) <= argument.tolerance


def mismatch(argument: Argument, contents: bytes) -> str | None:
    """The first value of a buffer that is not as expected. The fourth lane of a vector of three is padding."""
    expected = bytes.fromhex(argument.expected or "")
    if contents.startswith(expected):
        return None
    form = f"<{FORMATS[argument.scalar]}"
    pairs = zip(struct.iter_unpack(form, contents[: len(expected)]), struct.iter_unpack(form, expected), strict=True)
    for index, ((got,), (wanted,)) in enumerate(pairs):
        if not (argument.lanes == 3 and index % 4 == 3) and not close(argument, got, wanted):
            return f"element {index} is {got}, not {wanted}"
    return None


def unpacked(directory: Path) -> Path:
    package = directory / "packages/piglit"
    if not package.exists():
        package.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=package.parent) as scratch:
            unpack = "mkdir files && dpkg-deb --fsys-tarfile ./*.deb | tar -x -C files --wildcards '*.cl' '*.inc'"
            subprocess.run(f"apt-get -qq download piglit && {unpack}", shell=True, cwd=scratch, check=True)
            (Path(scratch) / "files").rename(package)
    return package / INSTALLED


def compiled(program: Program, level: str) -> bool:
    out = program.bitcode(level)
    out.parent.mkdir(exist_ok=True)
    flags = ["-x", "cl", "-target", "spir64", *program.flags, *LEVELS[level], "-w", "-emit-llvm", "-c"]
    command = ["clang-22", *flags, f"-I{program.source.parent}", str(program.source), "-o", str(out)]
    return out.exists() or subprocess.run(command, capture_output=True).returncode == 0


def discover(directory: Path) -> Iterator[Program]:
    """Each source with the oldest version of OpenCL C in which it compiles."""
    root = unpacked(directory)
    for source in (source for pattern in SOURCES for source in sorted(root.glob(pattern))):
        name = re.sub(r"^builtin-|-1\.\d\.generated", "", source.stem)
        options = dict(next(sections(source.read_text(encoding="latin-1")))).get("build_options", "").split()
        versions = (Program(directory, name, source, [f"-cl-std={std}", *options]) for std in ("CL1.2", "CL2.0"))
        if program := next((version for version in versions if compiled(version, "O2")), None):
            yield program


def build(directory: Path, levels: Sequence[str] = ("O2",)) -> list[Program]:
    directory = directory.resolve()
    index = directory / "index.tsv"
    if not index.exists():
        lines = [f"{one.name}\t{one.source}\t{' '.join(one.flags)}\n" for one in discover(directory)]
        index.write_text("".join(lines))
    rows = (line.split("\t") for line in index.read_text().splitlines())
    programs = [Program(directory, name, Path(source), flags.split()) for name, source, flags in rows]
    for program in programs:
        for level in levels:
            if not compiled(program, level):
                raise Failure(f"clang-22 refuses {program.source} at {level}")
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, nargs="?", default=ROOT / "target/piglit")
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=["O2"])
    options = parser.parse_args()
    programs = build(options.directory, options.levels)
    (options.directory / "tests").mkdir(exist_ok=True)
    for program in programs:
        tests = [asdict(test) for test in program.tests()]
        (options.directory / "tests" / f"{program.name}.json").write_text(json.dumps({"version": 1, "tests": tests}))
    print(f"{len(programs)} files in {options.directory}")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"piglit: {failure}")
