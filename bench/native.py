"""Counts the instructions in native code for Xe-HPC."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import output

LABEL = re.compile(r"L\d+")
INSTRUCTION = re.compile(r"(?:\(\S+\))?\s+([a-z]\S*)")
# The finalizer begins each kernel by fetching its arguments, and the last fetch ends that part.
FETCH = "bti[255][r127"


@dataclass(frozen=True)
class Count:
    instructions: int
    in_block_loops: int
    moves_in_block_loops: int


def block_loops(lines: Sequence[str]) -> set[int]:
    """The lines between a label and a branch back to it, where a 2D block message is among them."""
    labels: dict[str, int] = {}
    inside: set[int] = set()
    for index, line in enumerate(lines):
        if line.endswith(":"):
            labels[line[:-1]] = index
        elif "call" not in line:
            for start in (labels[name] for name in LABEL.findall(line) if name in labels):
                if any("block2d" in earlier for earlier in lines[start:index]):
                    inside.update(range(start, index + 1))
    return inside


def count(binary: Path) -> Count:
    lines = output("iga64", "-d", "-p=xehpc", "-Xprint-ldst", binary).splitlines()
    lines = lines[max((index + 1 for index, line in enumerate(lines) if FETCH in line), default=0) :]
    matches = {index: INSTRUCTION.match(line) for index, line in enumerate(lines)}
    opcodes = {index: match[1] for index, match in matches.items() if match and match[1] not in ("nop", "illegal")}
    in_loops = [opcodes[index] for index in block_loops(lines) if index in opcodes]
    return Count(len(opcodes), len(in_loops), in_loops.count("mov"))
