"""Models whose fields are described once, in the class's docstring, for `help`, the manual and OpenAPI."""

import inspect
import re
from typing import Any

from pydantic import BaseModel, ConfigDict

_SECTION = re.compile(r"\n\n(?:Attributes|Examples):\n")
_ATTRIBUTE = re.compile(r"^    (\w+)(?: \(.*?\))?: (.*(?:\n        .*)*)", re.MULTILINE)


def _describe(schema: dict[str, Any], model: type[BaseModel]) -> None:
    schema["description"] = _SECTION.split(schema.get("description", ""))[0]
    for base in reversed(model.__mro__):
        attributes = inspect.cleandoc(base.__doc__ or "").partition("Attributes:\n")[2].partition("\n\n")[0]
        for name, meaning in _ATTRIBUTE.findall(attributes):
            if name in schema["properties"]:
                schema["properties"][name]["description"] = " ".join(meaning.split())


class DocumentedModel(BaseModel):
    model_config = ConfigDict(json_schema_extra=_describe)
