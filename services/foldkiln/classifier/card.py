"""A saved classifier is a network in ONNX and this card."""

import json
from typing import Any, Self

from pydantic import Field

from foldkiln.errors import InvalidInput, SetupError
from foldkiln.settings import Settings

FORMAT = 1
CLASSES = ("improved", "unchanged", "decreased")


class Card(Settings):
    format: int = FORMAT
    feature_version: int
    inputs: list[str]
    # A frame is called improved only from this probability up.
    threshold: float = Field(ge=0, le=1)
    frame_interval_ps: float = Field(gt=0)
    # How far from their start the training frames went; unset where the data does not say.
    farthest_angstrom: float | None = None
    protocols: list[str]
    data: dict[str, Any]
    settings: dict[str, Any]
    figures: dict[str, Any]

    @classmethod
    def parse(cls, text: bytes) -> Self:
        try:
            fields = dict(json.loads(text))
            if fields.get("format", FORMAT) > FORMAT:
                raise SetupError("a newer foldkiln wrote this classifier; upgrade this one")
        except (ValueError, TypeError) as error:
            raise InvalidInput(f"the classifier's card is not what training writes: {error}") from error
        return cls.checked(fields)

    def to_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=2)}\n".encode()
