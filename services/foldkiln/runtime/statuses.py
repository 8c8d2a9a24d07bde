"""Wrap every call: on the server to turn our errors into gRPC statuses, and on the client to turn them back."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import grpc

from foldkiln.errors import FoldkilnError, InvalidInput, Unavailable, explained, from_status

# Takes the method's path and the call's context, and lasts for the call.
Wrapper = Callable[[str, grpc.ServicerContext], AbstractContextManager[None]]
# Our handlers never give these, so they are the connection's.
_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)


@contextmanager
def _as_status(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError:
        raise
    except Exception as error:
        if not isinstance(error, FoldkilnError | OSError):
            logging.getLogger("foldkiln").exception("a call failed")
        error = explained(error)
        context.abort(grpc.StatusCode[error.status], str(error)[:2000])


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, wrappers: Sequence[Wrapper]) -> None:
        self._wrappers = wrappers

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: grpc.HandlerCallDetails) -> Any:
        if (handler := continuation(handler_call_details)) is None:
            return None
        shape = "_".join(
            "stream" if streams else "unary" for streams in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        @contextmanager
        def wrapped(context: grpc.ServicerContext) -> Iterator[None]:
            with _as_status(context), ExitStack() as stack:
                for wrapper in self._wrappers:
                    stack.enter_context(wrapper(handler_call_details.method, context))
                yield

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with wrapped(context):
                return behaviour(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with wrapped(context):
                yield from behaviour(request, context)

        return handler._replace(**{shape: stream if handler.response_streaming else answer})


class RaisingChannel:
    """Stands in for a channel when stubs are built, so that their calls carry the token and raise our errors."""

    def __init__(self, channel: grpc.Channel, address: str, token: str) -> None:
        self._channel, self._address = channel, address
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, shape: str) -> Callable[..., Any]:
        def method(*arguments: Any, **options: Any) -> Callable[..., Any]:
            call = getattr(self._channel, shape)(*arguments, **options)

            def answer(request: Any, **options: Any) -> Any:
                with self._as_error():
                    return call(request, metadata=self._metadata, **options)

            def stream(request: Any, on_end: Callable[[Any], Any] = id, **options: Any) -> Iterator[Any]:
                """`on_end` is given the way to cancel the call."""
                with self._as_error():
                    responses = call(request, metadata=self._metadata, **options)
                    on_end(responses.cancel)
                    yield from responses

            return stream if shape.endswith("stream") else answer

        return method

    @contextmanager
    def _as_error(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            details = error.details() or ""
            if error.code() in _LOST:
                raise Unavailable(f"no answer from {self._address} ({details}); is foldkiln serving there?") from error
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise InvalidInput(f"the request is too large ({details}); split the work") from error
            raise from_status(error.code().name, details) from None
