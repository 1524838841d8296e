"""Chat models inside `bind`, `with_config`, `with_retry` and `with_fallbacks`."""

from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase

Model = Runnable[Any, Any]


def layers(model: object) -> Iterator[object]:
    """The model and all that it wraps, outermost first."""
    yield model
    if isinstance(model, RunnableWithFallbacks):
        for inner in model.runnables:
            yield from layers(inner)
    elif isinstance(model, RunnableBindingBase):
        yield from layers(model.bound)


def cores(model: object) -> list[object]:
    return [layer for layer in layers(model) if not isinstance(layer, RunnableWithFallbacks | RunnableBindingBase)]


def within(model: Model, change: Callable[[BaseChatModel], Model]) -> Model:
    """The same wrappers around changed models. Their own `bind_tools` would drop a retry or bound arguments."""
    if isinstance(model, RunnableWithFallbacks):
        first, *others = (within(inner, change) for inner in model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": others})
    if isinstance(model, RunnableBindingBase):
        arguments = {name: value for name, value in model.kwargs.items() if name != "tools"}  # only nodes can run
        return model.model_copy(update={"bound": within(model.bound, change), "kwargs": arguments})
    assert isinstance(model, BaseChatModel)
    return change(model)
