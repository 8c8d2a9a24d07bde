"""Build a request's settings from flat names and values, as commands, Python calls and campaign files give them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from foldkiln.errors import InvalidInput

Filled = TypeVar("Filled", bound=Message)
_GROUPS = ("recipe", "submission")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def filled(message: Filled, values: Mapping[str, Any]) -> Filled:
    """Set the message's own fields, and those of its groups. Values may be text, and None leaves a default."""
    fields = message.DESCRIPTOR.fields_by_name
    places = {name: "" for name in fields if name not in _GROUPS}
    for group in (group for group in _GROUPS if group in fields):
        places |= dict.fromkeys(getattr(message, group).DESCRIPTOR.fields_by_name, group)
    for name, value in values.items():
        if name not in places:
            raise InvalidInput(f"there is no setting {name!r}; choose from {', '.join(places)}")
        if not places[name] and isinstance(value, str) and fields[name].type == FieldDescriptor.TYPE_BOOL:
            value = _TRUTHS.get(value.lower(), value)
        if value is not None:
            try:
                ParseDict({places[name]: {name: value}} if places[name] else {name: value}, message)
            except (ParseError, TypeError) as error:
                raise InvalidInput(f"{name} cannot be {value!r}") from error
    return message
