"""What a file's comments and titles say about its objective: an offset, a scale, a vartype or a sense."""

import re
from typing import Any

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.values import parse_value
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Vartype

_LONGEST = 300
_TOPIC = re.compile("offset|constant|scal|vartype|max")
_VARTYPE = re.compile(r"vartype\s*[:=]\s*(\w+)")
_MAXIMIZE = re.compile(r"((objective|sense|objsense|objective sense)\s*[:=]?\s*)?max(imi[sz](e|ation))?")
_AMOUNT = re.compile(
    r"\b(?:(?:the|objective|energy|constant|qubo|ising)[ _]?){0,3}"
    r"(?P<name>offset|constant|scale|scaling)(?:[ _](?:term|factor))?"
    r"(?:[\s:=,;]|\bis\b|\bof\b)+(?P<value>[-+]?(?:\.?\d|nan\b|inf\b)(?:[^\s,;]|,\d)*)"
)
_OTHER_SETTING = re.compile(r"\w+\s*[:=]\s*[^\s,;]+|[\s,;]")


class Metadata:
    def __init__(self) -> None:
        self._stated: dict[str, Any] = {}
        self._unclear: dict[str, str] = {}

    def _state(self, line: int, name: str, value: object) -> None:
        if self._stated.setdefault(name, value) != value:
            raise InvalidRequest(f"line {line} gives the {name} as {value}, after {self._stated[name]} above")

    def add(self, line: int, remark: str) -> bool:
        """Takes a title, or a comment without its mark. True if it stated something."""
        if not _TOPIC.search(remark := remark[:_LONGEST].lower()):
            return False
        remark, before = remark.replace('"', "").strip(" \t,;"), len(self._stated)
        for vartype in map(str.upper, _VARTYPE.findall(remark)):
            if vartype not in ("SPIN", "BINARY"):
                raise InvalidRequest(f"line {line}: the vartype must be SPIN or BINARY, not {vartype:.40}")
            self._state(line, "vartype", vartype)
        if _MAXIMIZE.fullmatch(remark):
            self._state(line, "sense", "max")
        is_only_settings = not _OTHER_SETTING.sub("", _AMOUNT.sub("", remark))
        for found in _AMOUNT.finditer(remark):
            name = "scale" if found["name"].startswith("scal") else "offset"
            if is_only_settings:
                self._state(line, name, parse_value(found["value"], line))
            elif found["name"] == "offset" or not found.start():  # not "coupling constant 1"
                self._unclear.setdefault(name, f"line {line}, {remark!r:.60},")
        return len(self._stated) > before

    @property
    def vartype(self) -> Vartype | None:
        return self._stated.get("vartype")

    def applied(self, instance: Instance) -> Instance:
        for name in sorted(self._unclear.keys() - self._stated.keys()):
            raise InvalidRequest(
                f"{self._unclear[name]} may give the objective's {name}; "
                f"if so, write it as a comment of just `{name}: NUMBER`, and if not, delete it"
            )
        if self.vartype not in (None, instance.vartype):
            raise InvalidRequest(
                f"says that its vartype is {self.vartype}, but is read as {instance.vartype}"
            )
        if instance.format == "lp" and instance.offset and self._stated.get("offset"):
            raise InvalidRequest("has an offset both in its objective and in a comment; delete one")
        if self._stated.keys() & {"scale", "offset"}:
            instance = instance.scaled(self._stated.get("scale", 1.0), self._stated.get("offset", 0.0))
        has_sense = instance.format == "lp" or instance.is_maxcut
        return instance.negated() if "sense" in self._stated and not has_sense else instance
