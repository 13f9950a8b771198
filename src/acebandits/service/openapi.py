"""The OpenAPI description of the routes, and a page that shows it."""

from collections.abc import Iterator
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from acebandits.limits import MAX_REQUEST_BATCH, MAX_REQUEST_BYTES
from acebandits.reporting.blocks import Block, Heading, Table
from acebandits.service import api, ofrep
from acebandits.service.bodies import Refusal
from acebandits.service.endpoints import Endpoint, plain_error

# Routes are tried in order, so the busiest come early.
ENDPOINTS = [Endpoint("GET", "/ping", api.ping, "anyone"), *ofrep.routes, *api.routes]
_SUMMARY = (
    "Send a key as Authorization: Bearer KEY. The client key may choose and report, and the admin key may do all. "
    f"A body may have {MAX_REQUEST_BYTES:,} bytes, and a batch {MAX_REQUEST_BATCH:,} items."
)
_NEEDS = {"anyone": "It needs no key.", "client": "It takes either key.", "admin": "It needs the admin key."}
_ERRORS = {
    "400": "The request cannot be used.",
    "401": "The key is missing or unknown.",
    "403": "It needs the admin key.",
    "404": "There is no such experiment, arm, decision or unit.",
    "409": "It contradicts what is stored, or the reward's window has closed.",
    "413": "It is past a limit.",
    "503": "The database cannot be used just now. Try again.",
}
_SCHEMAS = "#/components/schemas/"


def description() -> dict[str, Any]:
    models = {model for each in ENDPOINTS for model in (each.given, each.answer, Refusal) if model}
    schemas = models_json_schema([(model, "validation") for model in models], ref_template=_SCHEMAS + "{model}")[1]
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
    return {
        "openapi": "3.1.0",
        "info": {"title": "acebandits", "version": version("acebandits"), "description": _SUMMARY},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def blocks() -> Iterator[Block]:
    yield _SUMMARY
    yield Table(["status", "an error means"], list(_ERRORS.items()), text_columns=2)
    for endpoint in ENDPOINTS:
        yield Heading(f"{endpoint.method} {endpoint.path}")
        yield _meaning(endpoint)
        schema = endpoint.given.model_json_schema() if endpoint.given else {"properties": {}}
        rows = [
            [name, _type(field) + (", required" if name in schema.get("required", ()) else ""), field["description"]]
            for name, field in schema["properties"].items()
        ]
        yield Table(["field" if endpoint.method == "POST" else "parameter", "type", "meaning"], rows, text_columns=3)
        if endpoint.answer:
            yield f"It answers with: {', '.join(endpoint.answer.model_fields)}."


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    success = {"text/csv": {}} if endpoint.handler is api.export else _content(endpoint.answer)
    refusal = _content(Refusal if endpoint.error_body is plain_error else None)
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    operation: dict[str, Any] = {
        "operationId": endpoint.handler.__name__,
        "description": _meaning(endpoint),
        "security": [] if endpoint.role == "anyone" else [{"key": []}],
        "parameters": [name] if "{name}" in endpoint.path else [],
        "responses": {str(endpoint.status): {"description": "Done.", "content": success}}
        | {status: {"description": meaning, "content": refusal} for status, meaning in _ERRORS.items()},
    }
    if endpoint.given and endpoint.method == "POST":
        operation["requestBody"] = {"content": _content(endpoint.given)}
    elif endpoint.given:
        fields = endpoint.given.model_json_schema()["properties"]
        operation["parameters"] += [{"name": key, "in": "query", "schema": field} for key, field in fields.items()]
    return operation


def _content(model: type[BaseModel] | None) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS + model.__name__} if model else {"type": "object"}}}


def _meaning(endpoint: Endpoint) -> str:
    return " ".join([*(getdoc(endpoint.handler) or "").split(), _NEEDS[endpoint.role]])


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    return str(schema.get("type", "object"))
