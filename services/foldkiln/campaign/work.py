"""A worker's part of a campaign operation: the whole job."""

import os
from importlib import import_module

from google.longrunning.operations_pb2 import CancelOperationRequest
from google.protobuf.message import Message

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import resolved_settings
from foldkiln.client import connect
from foldkiln.errors import Cancelled
from foldkiln.runtime.provenance import with_run_record
from foldkiln.runtime.task import Task
from foldkiln.v1 import campaign_pb2

# By kind: the request, and the module and function that do the job. Each job imports only what it needs.
_JOBS: dict[str, tuple[type[Message], str, str]] = {
    "rank": (campaign_pb2.RankRequest, "rank", "rank"),
    "refine": (campaign_pb2.RefineRequest, "refine", "refine"),
    "select": (campaign_pb2.SelectRequest, "select", "select"),
    "campaign": (campaign_pb2.RunCampaignRequest, "targets", "run_campaign"),
}


def work(task: Task) -> campaign_pb2.Results:
    request_type, module, function = _JOBS[task.record.kind]
    request = request_type.FromString(task.record.request())
    with connect(os.environ["FOLDKILN_SERVER"]) as client:
        try:
            do = getattr(import_module(f"foldkiln.campaign.{module}"), function)
            results = do(Job(client, task, task.proceed), request)
        except Cancelled:
            # An interrupted job leaves its runs to whoever resumes it. A cancelled one may have started more since.
            if task.record.error():
                client.operations.CancelOperation(CancelOperationRequest(name=task.record.name))
            raise
    return with_run_record(task.record, request, results, resolved_settings(request))
