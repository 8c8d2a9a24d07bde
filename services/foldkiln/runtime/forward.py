"""Pass a service's calls on to another process, so that clients need one address."""

from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from foldkiln.runtime.statuses import RaisingChannel

# gRPC reports a call without a deadline as having centuries left.
_NO_DEADLINE_S = 10**8


def forwarder(service: ServiceDescriptor, channel: RaisingChannel) -> grpc.GenericRpcHandler:
    """Messages stay bytes. The caller's deadline goes along, and its leaving ends the call."""

    def handler(method: Any) -> Any:
        shape = "stream_stream" if method.client_streaming else "unary_stream"
        call: Callable[..., Iterator[bytes]] = getattr(channel, shape)(f"/{service.full_name}/{method.name}")

        def forward(request: Any, context: grpc.ServicerContext) -> Iterator[bytes]:
            left_s = context.time_remaining()
            return call(request, timeout=left_s if left_s < _NO_DEADLINE_S else None, on_end=context.add_callback)

        return getattr(grpc, f"{shape}_rpc_method_handler")(forward)

    return grpc.method_handlers_generic_handler(
        service.full_name, {method.name: handler(method) for method in service.methods}
    )
