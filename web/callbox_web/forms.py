"""The base model of page forms."""

from typing import Any

from pydantic import BaseModel, model_validator


class FormModel(BaseModel):
    """Treats an empty string, which a browser sends for an empty field, as a missing value."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_fields(cls, values: Any) -> Any:
        return {name: value for name, value in values.items() if value != ""} if isinstance(values, dict) else values
