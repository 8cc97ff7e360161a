"""What `optimize` gains in a whole program, beside full LTO: bytes of code, and instructions executed.

Each program is prepared as for a link, and finished by LLVM's LTO pipeline and llc. `optimize` runs in between, or not.
"""

import re
import shutil
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BENCH, ROOT, RUNNABLE, Failure, Setup, compiler_for, output

SIZE_HEADER = ["Program", "Code", "With `optimize`", "Ratio", "With data and unwind tables"]
SPEED_HEADER = ["Program", "Code", "Change", "Instructions", "Change"]
SANITIZER_HEADER = ["Program", "Added to the code", "Change", "Added to a run", "Change"]

# ripgrep is run on the manual.
SEARCH = ["--sort=path", "--no-ignore", "-n", "-i", r"\b\w+(ise|ize)[sd]?\b|pointer", f"{ROOT}/docs/reference"]
# The stand-in for ASan's library has no fake stacks, and cannot clear the red zones that a jump leaves behind.
ASAN = ["-asan-recover", "-asan-use-after-return=never", "-asan-instrumentation-with-call-threshold=1000000"]


@dataclass(frozen=True)
class Pipeline:
    name: str
    prepare: Sequence[str]
    finish: Sequence[str]


SMALL = Pipeline(
    "small",
    ["-strip-debug", "-passes=forceattrs,lto-pre-link<Oz>", "-force-attribute=minsize", "-force-attribute=optsize"],
    ["-passes=lto<Oz>,mergefunc"],
)
FAST = Pipeline("fast", ["-passes=lto-pre-link<O2>"], ["-passes=lto<O2>"])
CHECKED = Pipeline(
    "checked", ["-passes=forceattrs,default<O2>", "-force-attribute=sanitize_address"], ["-passes=asan", *ASAN]
)
UNCHECKED = Pipeline("unchecked", CHECKED.prepare, ["-passes=verify"])


def section_bytes(compiled: Path, names: str) -> int:
    return sum(map(int, re.findall(rf"^\.(?:{names})\S*\s+(\d+)", output("llvm-size-22", "-A", compiled), re.M)))


def instructions_in(compiled: Path) -> int:
    return len(re.findall(r"^ +[0-9a-f]+:", output("llvm-objdump-22", "-d", "--no-show-raw-insn", compiled), re.M))


@dataclass(frozen=True)
class Gains:
    setup: Setup
    scratch: Path
    baselines: Path

    def programs(self, extra: Sequence[str] = ()) -> list[str]:
        return [name for name in self.setup.programs if name in (*RUNNABLE, *extra)]

    def compiled(self, name: str, pipeline: Pipeline, optimizes: bool) -> Path:
        """The object file. What `optimize` has no part in is kept for the next run."""
        self.baselines.mkdir(parents=True, exist_ok=True)
        stem = CHECKED.name if pipeline is UNCHECKED else pipeline.name
        module, finished = self.baselines / f"{name}.{stem}.bc", self.scratch / "finished.bc"
        compiled = self.scratch / "optimized.o" if optimizes else self.baselines / f"{name}.{pipeline.name}.o"
        if not module.exists():
            output("opt-22", *pipeline.prepare, self.setup.corpus / f"{name}.bc", "-o", module)
        if optimizes:
            output(self.setup.attrium, "optimize", module, "-o", module := self.scratch / "optimized.bc")
        if optimizes or not compiled.exists():
            output("opt-22", *pipeline.finish, module, "-o", finished)
            output("llc-22", "-filetype=obj", "-relocation-model=pic", finished, "-o", compiled)
        return compiled

    def run(self, name: str, compiled: Path, *before: str) -> str:
        program, stub = self.scratch / "a.out", self.scratch / "asan-stub.o"
        output("clang-22", "-O2", "-c", BENCH / "asan-stub.c", "-o", stub)
        output(compiler_for(name), compiled, stub, "-lm", "-lgcc_s", "-o", program)
        return output(*before, program, *(SEARCH if name == "ripgrep" else []))

    def instructions(self, name: str, objects: Sequence[Path]) -> list[int]:
        """The count for each object. All must print the same."""
        if not shutil.which("valgrind"):
            raise Failure("valgrind counts the instructions; install it")
        counts, printed, file = [], set(), self.scratch / "counts"
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={file}"]
        for compiled in objects:
            printed.add(self.run(name, compiled, *valgrind))
            counts.append(int(re.findall(r"^summary: ([0-9]+)", file.read_text("latin-1"), re.M)[0]))
        if len(printed) > 1:
            raise Failure(f"{name} prints something else after optimize")
        return counts

    def size_rows(self) -> Iterator[Sequence[str]]:
        for name in self.programs(["ripgrep"]):
            objects = [self.compiled(name, SMALL, optimizes) for optimizes in (False, True)]
            if self.run(name, objects[0]) != self.run(name, objects[1]):
                raise Failure(f"{name} prints something else after optimize")
            before, after = (section_bytes(compiled, "text") for compiled in objects)
            whole = [section_bytes(compiled, "text|rodata|data|eh_frame|gcc_except_table") for compiled in objects]
            yield [name, f"{before:,}", f"{after:,}", f"{after / before:.3f}", f"{whole[1] / whole[0]:.3f}"]

    def speed_rows(self) -> Iterator[Sequence[str]]:
        for name in self.programs(["ripgrep"]):
            objects = [self.compiled(name, FAST, optimizes) for optimizes in (False, True)]
            pairs = [[section_bytes(compiled, "text") for compiled in objects], self.instructions(name, objects)]
            yield [name, *(cell for before, after in pairs for cell in (f"{before:,}", f"{after / before - 1:+.2%}"))]

    def sanitizer_rows(self) -> Iterator[Sequence[str]]:
        changes: list[list[float]] = []
        for name in self.programs():
            objects = [self.compiled(name, *build) for build in ((UNCHECKED, False), (CHECKED, False), (CHECKED, True))]
            counts = [list(map(instructions_in, objects)), self.instructions(name, objects)]
            changes.append([(after - before) / (before - plain) for plain, before, after in counts])
            added = [f"{before - plain:,}" for plain, before, _ in counts]
            yield [name, added[0], f"{changes[-1][0]:+.1%}", added[1], f"{changes[-1][1]:+.1%}"]
        means = [f"{statistics.mean(column):+.1%}" for column in zip(*changes, strict=True)]
        yield ["Mean", "", means[0], "", means[1]]
