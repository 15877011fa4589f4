"""The runbook format as JSON Schema, for editors."""

from __future__ import annotations

from itertools import combinations
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import StringSchema

from workbench.runbooks.model import ACTIONS, Runbook


class _EditorSchema(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        """Also allow numbers and booleans: editors read `run: true` as a boolean, not as text."""
        return {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = Runbook.model_json_schema(schema_generator=_EditorSchema)
    two_actions = [{"required": list(pair)} for pair in combinations(ACTIONS, 2)]
    schema["$defs"]["Stage"]["not"] = {"anyOf": two_actions}
    return {"$schema": _EditorSchema.schema_dialect, **schema}
