"""Settings, described once.

The form, its tooltips, the command's options, the keyword arguments and the saved provenance are
all built from a `Settings` class. This module must stay light: ``pathseg --help`` imports it.
"""

import dataclasses
import difflib
import inspect
import numbers
import textwrap
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from napari_pathseg.core.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ACCEPTED: dict[type, tuple[type, str]] = {
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    bool: (bool, "True or False"),
}


@dataclass(frozen=True)
class Spec:
    """All that is known about one setting."""

    name: str
    default: Any
    kind: type
    choices: tuple[str, ...]
    label: str
    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    #: What ``None`` means, in a word or two. Only optional settings have it.
    unset: str = ""
    advanced: bool = False

    @property
    def description(self) -> str:
        """The help with the allowed values and their unit."""
        return self.help if self.kind is bool else f"{self.help} ({self._allowed})"

    @property
    def _allowed(self) -> str:
        if self.limits:
            return f"{self.limits[0]:g} to {self.limits[1]:g} {self.unit}".strip()
        return ", ".join(self.choices)

    def checked(self, value: Any) -> Any:
        """Return `value` as a plain Python value, or say what is wrong with it."""
        if value is None and self.unset:
            return None
        if self.choices:
            if value not in self.choices:
                raise InputError(f"{self.name}={value!r} is unknown. Use one of {self._allowed}.")
            return value
        accepted, wording = _ACCEPTED[self.kind]
        if not isinstance(value, accepted):
            raise InputError(f"{self.name} must be {wording}, not {value!r}.")
        number = self.kind(value)
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            raise InputError(f"{self.name}={number} is out of range. Use {self._allowed}.")
        return number


def setting(default: Any, label: str, help: str, **details: Any) -> Any:
    """Declare a field of a `Settings` class. `details` are the optional fields of `Spec`."""
    return dataclasses.field(default=default, metadata={"label": label, "help": help, **details})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of the settings classes. An instance is always valid."""

    def __post_init__(self) -> None:
        for spec in specs(type(self)):
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Build the settings, with a hint for a misspelt keyword."""
        names = [spec.name for spec in specs(cls)]
        for unknown in keywords.keys() - names:
            close = difflib.get_close_matches(unknown, names) or names
            raise InputError(f"There is no option {unknown!r}. Did you mean {' or '.join(close)}?")
        return cls(**keywords)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults, as keywords."""
        return {
            spec.name: getattr(self, spec.name)
            for spec in specs(type(self))
            if getattr(self, spec.name) != spec.default
        }


def specs(settings: type[Settings]) -> tuple[Spec, ...]:
    """Describe each field of a `Settings` class."""
    found = []
    for field in dataclasses.fields(settings):
        arguments = typing.get_args(field.type)
        if typing.get_origin(field.type) is Literal:
            kind, choices = str, arguments
        else:
            kind, choices = (arguments or (field.type,))[0], ()
        found.append(Spec(field.name, field.default, kind, choices, **field.metadata))
    return tuple(found)


def keywords_from(settings: type[Settings]) -> Callable[[_Function], _Function]:
    """Spell out a function's ``**options`` in its signature and docstring, for the console."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [
            inspect.Parameter(spec.name, inspect.Parameter.KEYWORD_ONLY, default=spec.default)
            for spec in specs(settings)
        ]
        entries = "\n".join(
            f"{spec.name} : {spec.kind.__name__}, default {spec.default!r}\n"
            + textwrap.indent(textwrap.fill(spec.description, 90), "    ")
            for spec in specs(settings)
        )
        vars(function)["__signature__"] = signature.replace(parameters=own + added)
        function.__doc__ = (
            f"{inspect.getdoc(function)}\n\nOther Parameters\n----------------\n{entries}"
        )
        return function

    return decorate


@dataclass(frozen=True, kw_only=True)
class ImageSettings(Settings):
    """How to read an image. Every algorithm's settings extend these."""

    channel_axis: int | None = setting(
        None,
        "Channel axis",
        "Which axis holds the channels, where the image does not say.",
        limits=(-5, 4),
        unset="from image",
        advanced=True,
    )
    pixel_size_um: float | None = setting(
        None,
        "Pixel size",
        "The width of one pixel. Overrides the image's own.",
        unit="µm",
        limits=(0.001, 1000),
        unset="from image",
        advanced=True,
    )
    resolution_um: float | None = setting(
        None,
        "Resolution",
        "The pixel size to work at. Coarser is faster.",
        unit="µm",
        limits=(0.001, 1000),
        unset="auto",
        advanced=True,
    )
    downsample: float | None = setting(
        None,
        "Downsample",
        "Work on the image shrunk by this factor: a resolution that needs no pixel size.",
        unit="times",
        limits=(1, 1024),
        unset="auto",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution_um and self.downsample:
            raise InputError("resolution_um and downsample say the same thing. Give only one.")

    def of_image(self) -> "ImageSettings":
        """These settings without an algorithm's own."""
        return ImageSettings(**{s.name: getattr(self, s.name) for s in specs(ImageSettings)})
