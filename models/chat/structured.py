"""Asks a model for JSON of a given schema, and reads what comes back."""

import json
from contextlib import suppress
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_json_schema
from pydantic import BaseModel, ValidationError

from threadkeep.models.chat.draft import Draft
from threadkeep.models.chat.endpoints import Endpoint

Schema = TypeVar("Schema", bound=BaseModel)


def instruction(schema: type[BaseModel]) -> str:
    """Few servers show the model the schema that they hold it to."""
    described = json.dumps(convert_to_json_schema(schema), ensure_ascii=False, separators=(",", ":"))
    return f"Reply with one JSON object that fits this schema, and nothing else: {described}"


def held_to(schema: type[BaseModel], model: BaseChatModel, endpoint: Endpoint | None) -> Runnable[Any, Any]:
    if endpoint is None:
        return _structured(schema, model)
    strict = {"name": schema.__name__, "strict": True, "schema": convert_to_json_schema(schema, strict=True)}
    exact = {"type": "json_schema", "json_schema": strict}
    if endpoint.is_groq:
        return model.bind(response_format=exact if endpoint.is_gpt_oss else {"type": "json_object"})
    # As an argument of its own it would switch on the SDK's parser, which raises on output that does not fit.
    return model.bind(extra_body={"response_format": exact})


def _structured(schema: type[BaseModel], model: BaseChatModel) -> Runnable[Any, Any]:
    with suppress(NotImplementedError):
        return model.with_structured_output(schema, include_raw=True).pick("raw")
    return model


def parse(draft: Draft, schema: type[Schema]) -> Schema | None:
    text = draft.text
    with suppress(ValidationError):
        if draft.calls:
            return schema.model_validate(draft.calls[0]["args"])
        return schema.model_validate_json(text[text.find("{") : text.rfind("}") + 1])  # without a code fence
    return None
