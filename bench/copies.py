"""Makes a large program out of renamed copies of a smaller one, with calls from each copy into the next."""

import re
from collections.abc import Iterator

# Of the visible functions, one in this many is called in the next copy instead.
CROSSING = 20

NAME = r"[-\w.$]+"
VISIBLE_FUNCTION = re.compile(rf"^define (?!internal|private)([^@\n]*)@({NAME})(\(.*\))[^()\n]*\{{$", re.M)
VISIBLE_VARIABLE = re.compile(rf"^@({NAME}) = (?!internal|private|external|extern_weak|appending)", re.M)
MENTION = re.compile(rf'("[^"]*"|^define [^@\n]*@{NAME}|@{NAME})', re.M)


def copies(text: str, count: int) -> Iterator[str]:
    """The text of each copy of a module."""
    functions = VISIBLE_FUNCTION.findall(text)
    own = {name for _, name, _ in functions} | set(VISIBLE_VARIABLE.findall(text))
    crossing = {name: (result, rest) for result, name, rest in functions[::CROSSING] if "weak" not in result}
    pieces = MENTION.split(text)

    def renamed(mention: str, copy: int) -> str:
        name = mention.rpartition("@")[2]
        if name not in own or mention.startswith('"'):
            return mention
        crosses = name in crossing and mention.startswith("@")
        return f"{mention}_copy{(copy + crosses) % count}"

    for copy in range(count):
        names = {mention: renamed(mention, copy) for mention in set(pieces[1::2])}
        parts = list(pieces)
        parts[1::2] = map(names.__getitem__, pieces[1::2])
        for name, (result, rest) in crossing.items():
            parts.append(f"declare {result}@{name}_copy{(copy + 1) % count}{rest}\n")
        yield "".join(parts)
