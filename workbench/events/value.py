"""The base of everything that is written to a log."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints


class Value(BaseModel):
    """Immutable data that can be written as JSON and is validated when read back."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        protected_namespaces=(),
        validate_by_name=True,
        serialize_by_alias=True,
    )


ObjectId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
"""A git object id. It is validated because a log is untrusted, and ids are passed to git."""


def stored_as(name: str) -> Any:
    """Annotate a field whose name in the log differs from its name in Python."""
    return Field(validation_alias=name, serialization_alias=name)
