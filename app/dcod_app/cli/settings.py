"""A flag for each field of a Recipe."""

import argparse
from typing import Any

from msgspec import inspect

from dcod_app.cli.inputs import number
from dcod_app.cli.progress import say
from dcod_core.methods import METHODS
from dcod_core.recipe import Recipe

_HARMLESS_TO_IGNORE = ("method", "seed", "device")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add("--method", choices=METHODS, help=f"(default: {Recipe().method})")
    struct = inspect.type_info(Recipe)
    assert isinstance(struct, inspect.StructType)
    for field in struct.fields:
        if isinstance(field.type, inspect.Metadata):
            users = [method.name for method in METHODS.values() if field.name in method.settings]
            default = "" if field.default is None else f"; default: {field.default}"
            text = f"{(field.type.extra_json_schema or {})['description']} ({', '.join(users)}{default})"
            add(_flag(field.name), help=text[0].lower() + text[1:], **_how_to_parse(field.type.type))


def recipe(arguments: argparse.Namespace) -> Recipe:
    given = {
        name: value for name in Recipe.__struct_fields__ if (value := getattr(arguments, name)) is not None
    }
    chosen = Recipe(**given)
    for name in given:
        if name not in (*METHODS[chosen.method].settings, *_HARMLESS_TO_IGNORE):
            say(f"The method {chosen.method} does not use {_flag(name)}.")
    return chosen


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def _how_to_parse(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.UnionType(types=(optional, inspect.NoneType())):
            return _how_to_parse(optional)
        case inspect.LiteralType(values=values):
            return {"choices": values}
        case inspect.BoolType():
            return {"action": argparse.BooleanOptionalAction}
        case inspect.IntType():
            return {"type": int, "metavar": "N"}
        case inspect.FloatType():
            return {"type": number, "metavar": "X"}
    raise TypeError(f"No flag can be made for a setting of the type {kind}.")
