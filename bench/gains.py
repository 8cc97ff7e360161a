"""What `optimize` gains in a whole program: bytes of code under `minsize`, and instructions executed at -O2."""

import re
import shutil
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import RUNNABLE, Failure, Setup, compiler_for, output

HEADER = ["Program", "Code", "With `optimize`", "Change", "Instructions", "With `optimize`", "Change"]
FOR_SIZE = ["-passes=forceattrs", "-force-attribute=minsize", "-force-attribute=optsize"]


@dataclass(frozen=True)
class Gains:
    setup: Setup
    scratch: Path
    baselines: Path

    def optimized(self, module: Path) -> Path:
        output(self.setup.attrium, "optimize", module, "-o", self.scratch / "optimized.bc")
        return self.scratch / "optimized.bc"

    def code_size(self, name: str, prepare: Callable[[Path], Path]) -> str:
        small, compiled = self.scratch / "small.bc", self.scratch / "small.o"
        output("opt-22", *FOR_SIZE, self.setup.corpus / f"{name}.bc", "-o", small)
        output("clang-22", "-Oz", "-c", prepare(small), "-o", compiled)
        sections = re.findall(r"^\.text\S*\s+(\d+)", output("llvm-size-22", "-A", compiled), re.M)
        return str(sum(map(int, sections)))

    def instructions(self, name: str, prepare: Callable[[Path], Path]) -> str:
        """The count, and after it what the program printed."""
        program, counts = self.scratch / "a.out", self.scratch / "counts"
        output(compiler_for(name), "-O2", prepare(self.setup.corpus / f"{name}.bc"), "-lm", "-o", program)
        printed = output("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}", program)
        return f"{re.findall(r'^summary: ([0-9]+)', counts.read_text(), re.M)[0]}\n{printed}"

    def compare(self, name: str, measure: Callable[[str, Callable[[Path], Path]], str]) -> tuple[int, int]:
        """The figure without `optimize`, which is kept for the next run, and with it."""
        kept = self.baselines / f"{name}.{measure.__name__}"
        if not kept.exists():
            self.baselines.mkdir(parents=True, exist_ok=True)
            kept.write_text(measure(name, lambda module: module), "latin-1")
        before, _, expected = kept.read_text("latin-1").partition("\n")
        after, _, printed = measure(name, self.optimized).partition("\n")
        if printed != expected:
            raise Failure(f"{name} prints something else after optimize")
        return int(before), int(after)

    def rows(self) -> Iterator[Sequence[str]]:
        if not shutil.which("valgrind"):
            raise Failure("valgrind counts the instructions; install it")
        ratios: list[list[float]] = []
        for name in (name for name in self.setup.programs if name in RUNNABLE):
            pairs = [self.compare(name, self.code_size), self.compare(name, self.instructions)]
            ratios.append([after / before for before, after in pairs])
            cells = ([f"{before:,}", f"{after:,}", f"{after / before - 1:+.2%}"] for before, after in pairs)
            yield [name, *(cell for group in cells for cell in group)]
        means = (["", "", f"{statistics.geometric_mean(column) - 1:+.2%}"] for column in zip(*ratios, strict=True))
        yield ["Geometric mean", *(cell for group in means for cell in group)]
