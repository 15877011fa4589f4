"""The runbook format as JSON Schema, for editors."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import StringSchema

from workbench.runbooks import model
from workbench.runbooks.model import ACTIONS, Runbook


class _EditorSchema(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        """Also allow numbers and booleans: editors read `run: true` as a boolean, not as text."""
        return {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = Runbook.model_json_schema(schema_generator=_EditorSchema)
    definitions = {Runbook.__name__: schema, **schema["$defs"]}
    for owner, field, text in _field_docstrings():
        definitions[owner]["properties"][field]["description"] = text
    two_actions = [{"required": list(pair)} for pair in combinations(ACTIONS, 2)]
    schema["$defs"]["Stage"]["not"] = {"anyOf": two_actions}
    return {"$schema": _EditorSchema.schema_dialect, **schema}


def _field_docstrings() -> Iterator[tuple[str, str, str]]:
    """Yield the class, the name and the docstring of each field that has one.

    With `use_attribute_docstrings`, pydantic would read the source whenever any command starts.
    """
    module = ast.parse(inspect.getsource(model))
    for owner in (node for node in module.body if isinstance(node, ast.ClassDef)):
        for statements in pairwise(owner.body):
            match statements:
                case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    yield owner.name, field, inspect.cleandoc(text)
