"""Lets a command take a whole group of options, such as `Settings`, as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, get_args

from robust_svm_cli.cli.options import GROUPS
from robust_svm_cli.errors import InputError
from robust_svm_cli.settings import flag


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it: each group is spread into flags, with the dataclass's defaults.

    A parameter of the command's own takes the place of a group's field with the same name.
    """
    own = inspect.signature(command).parameters
    parameters, groups = {}, {}
    for name, parameter in own.items():
        if parameter.annotation not in GROUPS:
            parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
            continue
        record, flags = GROUPS[parameter.annotation]
        defaults = {field.name: field.default for field in fields(record)}
        members = [member for member in flags if member not in own]
        groups[name] = record, members
        for member in members:
            parameters[member] = inspect.Parameter(
                member, parameter.KEYWORD_ONLY, default=defaults[member], annotation=flags[member]
            )

    @wraps(command)
    def gathered(**typed: Any) -> None:
        values = {name: _converted(parameters[name], value) for name, value in typed.items()}
        for name, (record, members) in groups.items():
            values[name] = record(**{member: values.pop(member) for member in members})
        command(**values)

    gathered.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    gathered.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return gathered


def _converted(parameter: inspect.Parameter, value: Any) -> Any:
    declared = get_args(parameter.annotation)[0]
    kinds = get_args(declared) or (declared,)
    if declared == tuple[float, ...]:
        return tuple(_number(parameter.name, part, float) for text in value or () for part in text.split(","))
    if declared == tuple[str, ...]:
        return tuple(value or ())
    if isinstance(value, str) and kinds[0] in (int, float):
        return _number(parameter.name, value, kinds[0])
    return value


def _number(name: str, text: str, kind: type) -> Any:
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number such as 0.25"
        raise InputError(f"{flag(name)} must be {wanted}, not {text!r}.") from None
