"""The campaign service: checks and completes a request, and leaves the job to a worker."""

import os
import re
from collections import Counter

from google.longrunning.operations_pb2 import Operation
from grpc import ServicerContext

from foldkiln.campaign.budget import fit_to_budget
from foldkiln.campaign.plans import CASP_WORD, resolved_settings
from foldkiln.errors import InvalidInput, about
from foldkiln.limits import MAX_REFINED, MAX_TARGETS, require_pool_size
from foldkiln.runtime.host import Host
from foldkiln.v1 import campaign_pb2 as messages
from foldkiln.v1.campaign_pb2_grpc import CampaignServiceServicer

_TARGET_NAME = re.compile(r"\w[\w.+-]{0,99}(/\w[\w.+-]{0,99})?")
_OWN_FILES = ("summary.tsv", "report.html", "run.json")


class CampaignService(CampaignServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host, self._effort = host, float(os.environ.get("FOLDKILN_DEFAULT_EFFORT", "1"))

    def Rank(self, request: messages.RankRequest, context: ServicerContext) -> Operation:
        self._fill_effort(request.settings)
        resolved_settings(request)
        require_pool_size(len(request.models))
        self._host.require(request.models)
        return self._host.submit("rank", request)

    def Refine(self, request: messages.RefineRequest, context: ServicerContext) -> Operation:
        self._fill_effort(request.settings)
        self._pin_classifier(request.settings)
        resolved_settings(request)
        require_pool_size(1 + len(request.pool))
        self._host.require([request.model, *request.pool])
        return self._host.submit("refine", request)

    def Select(self, request: messages.SelectRequest, context: ServicerContext) -> Operation:
        if len({trajectory.topology.digest for trajectory in request.trajectories}) != 1:
            raise InvalidInput("give one or more trajectories, all with the same topology")
        self._pin_classifier(request.settings)
        resolved_settings(request)
        self._host.require([request.start])
        return self._host.submit("select", request)

    def RunCampaign(self, request: messages.RunCampaignRequest, context: ServicerContext) -> Operation:
        if not 0 < len(request.targets) <= MAX_TARGETS:
            raise InvalidInput(f"a campaign needs 1 to {MAX_TARGETS} targets, and this has {len(request.targets)}")
        # Some file systems ignore case.
        names = Counter(name.lower() for name in (*_OWN_FILES, *(target.name for target in request.targets)))
        for target in request.targets:
            with about(f"target {target.name!r}"):
                if not _TARGET_NAME.fullmatch(target.name):
                    raise InvalidInput(
                        "a name has letters, digits, '.', '_', '+' and '-', and starts with a letter or digit"
                    )
                if names[target.name.lower()] > 1:
                    raise InvalidInput("another target, or a file of the campaign's, has the same name")
                self._complete(target)
        return self._host.submit("campaign", request)

    def _complete(self, target: messages.Target) -> None:
        if target.trajectories and not target.HasField("start"):
            raise InvalidInput("trajectories need the start that they began from")
        if target.dataset and not (target.HasField("native") and (target.HasField("start") or target.refine_best)):
            raise InvalidInput("a dataset needs a native, and a start or refine_best")
        if target.refine_best > MAX_REFINED:
            raise InvalidInput(f"refine_best is at most {MAX_REFINED}")
        require_pool_size(len(target.models) + target.HasField("start"))
        self._host.require([*target.models, *(model for model in (target.start, target.native) if model.digest)])
        for settings in (target.rank, target.refine):
            self._fill_effort(settings)
            if not settings.submission.casp_target and re.fullmatch(CASP_WORD, name := target.name.split("/")[0]):
                settings.submission.casp_target = name
        self._pin_classifier(target.refine)
        resolved_settings(target)
        if target.HasField("budget_ns"):
            fit_to_budget(target)

    def _fill_effort(self, settings: messages.RankSettings | messages.RefineSettings) -> None:
        """This server's default, where a request says nothing of how much to simulate."""
        said = settings.HasField("effort") or settings.HasField("duration_ps") or settings.recipe.preset == "paper"
        if self._effort != 1 and not said:
            settings.effort = self._effort

    def _pin_classifier(self, settings: messages.RefineSettings | messages.SelectSettings) -> None:
        """To its version, so that a retrained classifier is never answered for by an older one's results."""
        if settings.classifier:
            from foldkiln.classifier.registry import find

            settings.classifier = str(find(self._host.store, settings.classifier))
