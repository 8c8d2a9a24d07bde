"""Read a campaign file into a request, uploading what it names."""

import glob
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import yaml
from pydantic import BeforeValidator, Field

from foldkiln.errors import InvalidInput, about
from foldkiln.labels import read_labels
from foldkiln.requests import filled
from foldkiln.settings import Settings
from foldkiln.v1.campaign_pb2 import RunCampaignRequest, Target

if TYPE_CHECKING:
    from foldkiln.uploads import Uploads

Values = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]
Patterns = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Layer(Settings):
    """Settings of the whole campaign, of a variant or of a target; each overrides the one before."""

    rank: Values = Field(default_factory=dict)
    refine: Values = Field(default_factory=dict)
    casp: Values = Field(default_factory=dict)
    refine_best: int | None = Field(None, ge=0)
    budget_ns: float | None = None
    dataset: bool | None = None


class TargetEntry(Layer):
    name: str
    models: Patterns = Field(default_factory=list)
    start: str | None = None
    trajectories: Patterns = Field(default_factory=list)
    topology: str | None = None
    native: str | None = None
    labels: str | None = None
    priority: int = Field(0, gt=-(2**31), lt=2**31)


class CampaignFile(Layer):
    # What paths are relative to; it is itself relative to the file.
    root: str = "."
    variants: dict[str, Layer] = Field(default_factory=dict)
    targets: list[TargetEntry]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for the schema to type, so that a target named 007 or NO keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InvalidInput(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(str(key.value))
        return {key: value for key, value in super().construct_mapping(node, deep).items() if value != ""}


def read_campaign(path: Path, session: "Uploads", output: Path) -> RunCampaignRequest:
    with about(path):
        try:
            # Text pasted from a web page has no-break spaces.
            campaign = CampaignFile.checked(yaml.load(path.read_bytes().replace("\xa0".encode(), b" "), _Loader) or {})
        except (yaml.YAMLError, RecursionError) as error:
            raise InvalidInput(f"it is not valid YAML: {' '.join(str(error).split())}") from error
        root = _located(path.parent, campaign.root)
        request = RunCampaignRequest()
        for entry in campaign.targets:
            with about(f"target {entry.name!r}"):
                inputs = _inputs(entry, root, session, output)
                for variant, layer in (campaign.variants or {"": Layer()}).items():
                    target = request.targets.add(name=f"{entry.name}/{variant}" if variant else entry.name)
                    target.MergeFrom(inputs)
                    for settings in (campaign, layer, entry):
                        casp = {f"casp_{name}": value for name, value in settings.casp.items()}
                        filled(target.rank, casp | settings.rank)
                        filled(target.refine, casp | settings.refine)
                        filled(target, settings.model_dump(include={"refine_best", "dataset", "budget_ns"}))
    return request


def _located(folder: Path, name: str) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111 (Path's own raises for a name such as ~draft.pdb)


def _inputs(entry: TargetEntry, root: Path, session: "Uploads", output: Path) -> Target:
    located = partial(_located, root)

    def matching(pattern: str) -> list[Path]:
        if located(pattern).exists():
            return [located(pattern)]
        return [root / name for name in glob.glob(pattern, root_dir=root)] or [located(pattern)]  # noqa: PTH207

    if not entry.models and not entry.start:
        raise InvalidInput("give models to rank, or a start to refine")
    models = session.models([path for pattern in entry.models for path in matching(pattern)], output)
    return Target(
        models=models,
        start=session.model(located(entry.start)) if entry.start else None,
        native=session.model(located(entry.native)) if entry.native else None,
        labels=read_labels(located(entry.labels), [model.name for model in models])
        if entry.labels and models
        else None,
        priority=entry.priority,
        trajectories=session.trajectories(
            [path for pattern in entry.trajectories for path in matching(pattern)],
            located(entry.topology) if entry.topology else None,
        ),
    )
