"""The simulation service: checks a request, and leaves the runs to workers."""

from google.longrunning.operations_pb2 import Operation
from grpc import ServicerContext

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_DURATION_PS, MAX_MODELS
from foldkiln.recipes import resolve
from foldkiln.runtime.host import Host
from foldkiln.settings import fields_of
from foldkiln.v1 import simulation_pb2, simulation_pb2_grpc


class SimulationService(simulation_pb2_grpc.SimulationServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host

    def Simulate(self, request: simulation_pb2.SimulateRequest, context: ServicerContext) -> Operation:
        if not 0 < len(request.runs) <= MAX_MODELS:
            raise InvalidInput(f"give 1 to {MAX_MODELS} runs, not {len(request.runs)}")
        for run in request.runs:
            if resolve(fields_of(run.recipe)).is_biased and not run.pool:
                raise InvalidInput(
                    f"{run.recipe.protocol} takes its contact map from other models; give them with --pool"
                )
            if not 0 < run.duration_ps <= MAX_DURATION_PS:
                raise InvalidInput(
                    f"duration_ps must be above 0 and at most {MAX_DURATION_PS}, got {run.duration_ps:g}"
                )
            self._host.require([run.model, *run.pool])
        return self._host.submit("simulate", request, [run.duration_ps for run in request.runs])
