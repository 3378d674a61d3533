"""Writing the console code that repeats what a widget did."""

from typing import Any

from napari_pathseg.core.placement import layer_kind


class Call:
    """A call whose arguments may be layers, plain values, lists or other calls.

    Layers are looked up when the code is written, so it has their current names.
    """

    def __init__(self, function: str, *arguments: Any, **keywords: Any) -> None:
        self._function, self._arguments, self._keywords = function, arguments, keywords

    def __str__(self) -> str:
        name = self._function
        parts = [_code(value) for value in self._arguments]
        parts += [f"{key}={_code(value)}" for key, value in self._keywords.items()]
        if len(name) + sum(len(part) + 2 for part in parts) < 72:
            return f"{name}({', '.join(parts)})"
        lines = "".join(f"    {line}\n" for part in parts for line in f"{part},".split("\n"))
        return f"{name}(\n{lines})"


class Attribute:
    """An attribute of a call's result."""

    def __init__(self, call: Call, name: str) -> None:
        self._call, self._name = call, name

    def __str__(self) -> str:
        return f"{self._call}.{self._name}"


def script(call: Call, then: str) -> str:
    return f"import napari_pathseg as ps\n\nresult = {call}\n{then}\n"


def _code(value: Any) -> str:
    if layer_kind(value):
        return f"viewer.layers[{value.name!r}]"
    if isinstance(value, list):
        return f"[{', '.join(map(_code, value))}]"
    return str(value) if isinstance(value, Call | Attribute) else repr(value)
