"""Follows values through the text of an LLVM module. It tells `facts` where a peer's known mistakes apply."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

NAME = r'(?:"[^"]*"|[-\w.$]+)'
INSTRUCTION = re.compile(rf"^  (?:(%{NAME}) = )?(?:tail |musttail |notail )?(\w+)(.*)$", re.M)
CALLEE = re.compile(rf"([@%]{NAME})\((.*)")
DERIVING = ("getelementptr", "phi", "select", "bitcast", "addrspacecast")

Value = tuple[str, str]  # A function, and a name in it.
# Where a copy of a pointer goes: into the result, into the memory behind the parameter at a position, or elsewhere.
Fate = str | int
RETURNED, KEPT = "returned", "kept"


def split(text: str, separator: str) -> tuple[list[str], str]:
    """Split at separators outside brackets and quotes; stop at an unmatched `)`."""
    parts: list[str] = []
    depth, quoted, start = 0, False, 0
    for i, c in enumerate(text):
        if c == '"':
            quoted = not quoted
        elif quoted:
            continue
        elif c in "([{<":
            depth += 1
        elif c in ")]}>":
            depth -= 1
            if depth < 0:
                return [*parts, text[start:i]], text[i + 1 :]
        elif c == separator and depth == 0:
            parts.append(text[start:i])
            start = i + 1
    return [*parts, text[start:]], ""


def last_name(operand: str) -> str:
    """The value or global that an operand names, or nothing for a plain constant."""
    names = re.findall(rf"[@%]{NAME}", operand)
    return str(names[-1]) if names else ""


@dataclass(frozen=True)
class Instruction:
    result: str
    opcode: str
    text: str
    callee: str
    operands: Sequence[str]

    @classmethod
    def parse(cls, result: str, opcode: str, text: str) -> "Instruction":
        callee, operands = "", split(text, ",")[0]
        if opcode in ("call", "invoke") and (call := CALLEE.search(text)):
            callee, operands = call[1], split(call[2], ",")[0]
        elif opcode == "phi":
            operands = re.findall(r"\[ ([^][]*), %", text)
        elif opcode == "getelementptr":
            operands = operands[1:]
        return cls(result, opcode, text, callee, [last_name(operand) for operand in operands])

    def pointers(self) -> Sequence[str]:
        """The operands that a result of `DERIVING` is based on."""
        return {"phi": self.operands, "select": self.operands[1:3]}.get(self.opcode, self.operands[:1])


class Body:
    def __init__(self, parameters: Sequence[str], text: str) -> None:
        self.parameters = parameters
        self.instructions = [Instruction.parse(*parts) for parts in INSTRUCTION.findall(text)]
        self.definitions = {it.result: it for it in self.instructions if it.result}
        self.returned = [it.operands[0] for it in self.instructions if it.opcode == "ret"]
        self.users: dict[str, list[tuple[Instruction, int]]] = {}
        for instruction in self.instructions:
            for index, operand in enumerate(instruction.operands):
                self.users.setdefault(operand, []).append((instruction, index))

    def origins(self, pointers: Iterable[str]) -> Iterator[str]:
        """The parameters, globals and other instructions that pointers are derived from."""
        work, seen = list(pointers), {""}
        while work:
            if (name := work.pop()) not in seen:
                seen.add(name)
                if name in self.definitions and self.definitions[name].opcode in DERIVING:
                    work += self.definitions[name].pointers()
                else:
                    yield name

    def inputs(self, values: Iterable[str]) -> list[Instruction]:
        """The instructions that values are computed from, back to loads and calls."""
        work, found = list(values), dict[str, Instruction]()
        while work:
            if (name := work.pop()) in self.definitions and name not in found:
                found[name] = it = self.definitions[name]
                work += it.operands if it.opcode != "load" and (it.callee or "@llvm.").startswith("@llvm.") else ()
        return list(found.values())


@dataclass
class Code:
    """The definitions of a module: the parameters and the body of each, by name."""

    texts: Mapping[str, tuple[Sequence[str], str]]
    bodies: dict[str, Body] = field(default_factory=dict)
    known_fates: dict[Value, set[Fate]] = field(default_factory=dict)
    settled: set[Value] = field(default_factory=set)

    def body(self, function: str) -> Body:
        if function not in self.bodies:
            self.bodies[function] = Body(*self.texts[function])
        return self.bodies[function]

    def runs(self, function: str, pattern: str) -> bool:
        """Whether an instruction of a function, or of one that it calls, matches a pattern."""
        work, seen = [function], {function}
        while work:
            name = work.pop()
            if re.search(pattern, self.texts[name][1]):
                return True
            callees = {it.callee for it in self.body(name).instructions if it.callee in self.texts} - seen
            seen |= callees
            work += callees
        return False

    def results(self, function: str) -> Iterator[tuple[Body, list[Instruction]]]:
        """What a function's result is computed from, in its own body and in those of its callees."""
        work, seen = [function], {function}
        while work:
            body = self.body(work.pop())
            inputs = body.inputs(body.returned)
            yield body, inputs
            callees = {it.callee for it in inputs if it.callee in self.texts} - seen
            seen |= callees
            work += callees

    def returns_global(self, function: str, callers: Sequence[str] = ()) -> bool:
        body = self.body(function)

        def is_global(name: str) -> bool:
            callee = body.definitions[name].callee if name in body.definitions else ""
            is_new = callee in self.texts and callee not in callers
            return name.startswith("@") or (is_new and self.returns_global(callee, [*callers, function]))

        return all(map(is_global, body.origins(body.returned)))

    def may_make_poison(self, it: Instruction) -> bool:
        is_unknown_call = it.callee and it.callee not in self.texts and not it.callee.startswith("@llvm.")
        is_promised = "noundef" in it.text.partition(it.callee or "\n")[0]
        return it.opcode in ("fptosi", "fptoui") or bool((it.opcode == "load" or is_unknown_call) and not is_promised)

    def selects_on_poison(self, function: str) -> bool:
        """Whether its result comes from a `select` whose condition may be poison, and is no part of a branch's."""
        for body, inputs in self.results(function):
            branches = (it.operands[0] for it in body.instructions if it.opcode in ("br", "switch"))
            tested = {it.result for it in body.inputs(branches)}
            conditions = [it.operands[0] for it in inputs if it.opcode == "select" and it.operands[0] not in tested]
            sources = body.inputs(conditions)
            for callee in {it.callee for it in sources if it.callee in self.texts}:
                sources += (it for _, more in self.results(callee) for it in more)
            if any(map(self.may_make_poison, sources)):
                return True
        return False

    def fates(self, function: str, position: int) -> set[Fate]:
        """Where copies of an argument go, apart from stack slots that go nowhere themselves."""
        value = (function, self.body(function).parameters[position])
        while value not in self.settled:
            visited: dict[Value, int] = {}
            self.follow(value, visited)
            if all(len(self.known_fates[other]) == before for other, before in visited.items()):
                self.settled |= visited.keys()
        return self.known_fates[value]

    def follow(self, value: Value, visited: dict[Value, int]) -> frozenset[Fate]:
        """One round of `fates`. It notes in `visited` how many fates each value had before."""
        fates = self.known_fates.setdefault(value, set())
        if value in self.settled or value in visited:
            return frozenset(fates)
        visited[value] = len(fates)
        function, body = value[0], self.body(value[0])

        def store_in(pointer: str) -> None:
            for name in body.origins([pointer]):
                if name in body.parameters:
                    fates.add(body.parameters.index(name))
                elif name in body.definitions and body.definitions[name].opcode == "alloca":
                    fates.update(self.follow((function, name), visited) - {RETURNED})
                else:
                    fates.add(KEPT)

        work, seen = [value[1]], set[str]()
        while work:
            if (name := work.pop()) in seen or not name:
                continue
            seen.add(name)
            for it, index in body.users.get(name, ()):
                passed: Iterable[Fate] = ()
                if it.opcode in DERIVING:
                    work.append(it.result)
                elif it.opcode == "ret":
                    fates.add(RETURNED)
                elif it.opcode == "store" and index == 0:
                    store_in(it.operands[1])
                elif it.callee in self.texts and index < len(parameters := self.texts[it.callee][0]):
                    passed = self.follow((it.callee, parameters[index]), visited)
                for fate in passed:
                    if fate == RETURNED:
                        work.append(it.result)
                    elif isinstance(fate, int) and fate < len(it.operands):
                        store_in(it.operands[fate])
                    else:
                        fates.add(KEPT)
        return frozenset(fates)
