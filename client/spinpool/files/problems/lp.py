"""CPLEX's LP format, for binary variables with no constraints.

dimod reads it, but drops any section that it does not know, takes `x y` for a sum, and keeps no record of the
sense. So the sections and the objective's terms are checked here first.
"""

import re

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.text import check_padding
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.extras import needs_extra

_MOST_CHARACTERS = 2**27
_KEYWORD = re.compile(
    r"""(?<!\S) (?:
        (?P<sense> (?:max|min)(?:imi[sz]e|imum)? )
      | (?P<constraints> subject\s+to | such\s+that | s\.?t\.? | sos | semi(?:s|-continuous)? | pwlobj
          | user\s+cuts | (?:lazy|general)\s+constraints )
      | (?P<types> bounds? | bin(?:ary|aries)? | gen(?:erals?)? | integers? )
      | (?P<end> end )
    ) (?!\S) (?!\s*:)""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER, _NAME = r"[\d.]+(?:[eE][-+]?\d+)?", r"[^-+*/^<>=:\[\]\s\d.,;][^-+*/^<>=:\[\]\s]*"
_TERM = re.compile(
    rf"""(?:[-+]\s*){{1,3}} (?:\[\s*(?:[-+]\s*)?)? (?=[\d.]|{_NAME})
    (?:{_NUMBER}\s*)? (?:{_NAME} (?:\s*\*\s*{_NAME} | \s*\^\s*2)?)? (?:\s*\]\s*/\s*2(?:\.0)?)?""",
    re.VERBOSE,
)
_EXAMPLE = "`obj: 3 x - y + [ 4 x * y ] / 2`"
# Gurobi writes x[1], whose brackets dimod would take for those around quadratic terms.
_SUBSCRIPT = re.compile(r"(?<=[\w\]])\[[\w,.]*\]")
_HIDE, _SHOW = str.maketrans("[]", "⟦⟧"), str.maketrans("⟦⟧", "[]")


def _without_comments(lines: Lines) -> str:
    kept: list[str] = []
    size = 0
    for number, text in lines.raw:
        text, _, comment = text.partition("\\")
        lines.metadata.add(number, comment)
        if not text.strip():
            check_padding(number, len(kept))
            continue
        if "\0" in text:  # dimod would never return
            raise InvalidRequest(f"line {number} has a NUL character")
        kept.append(text)
        if (size := size + len(text) + 1) > _MOST_CHARACTERS:
            raise TooLarge(f"is over the limit of {_MOST_CHARACTERS // 2**20} MiB for an LP file")
    return "\n".join(kept)


def _check_objective(text: str) -> None:
    terms = text.split(":", 1)[-1].strip()
    if terms and (fault := _TERM.sub("", "+" + terms).split(None, 5)[:5]):
        raise InvalidRequest(
            f"is an LP file whose objective has a stray {' '.join(fault)!r:.40}; it must look like {_EXAMPLE}"
        )


def _checked(text: str) -> tuple[bool, str]:
    """Whether it says to maximise, and its sections with the objective as one to minimise."""
    keywords = list(_KEYWORD.finditer(text))
    kinds = [keyword.lastgroup for keyword in keywords]
    if kinds[:1] != ["sense"] or text[: keywords[0].start()].strip() or kinds.count("sense") > 1:
        raise InvalidRequest("an LP file must start with Minimize or Maximize, and have one objective")
    sections = []
    for keyword, stop in zip(keywords, [*(later.start() for later in keywords[1:]), len(text)], strict=True):
        body = text[keyword.end() : stop]
        if keyword.lastgroup == "constraints" and body.strip():
            raise InvalidRequest(
                f"is an LP file with constraints, under {keyword[0]!r}; only unconstrained ones can be read, "
                "so turn the constraints into penalties first"
            )
        if keyword.lastgroup == "sense":
            _check_objective(body)
            sections.append(f"minimize\n{body}\n")
        elif keyword.lastgroup != "constraints":
            sections.append(f"{keyword[0]}\n{body}\n")
    if kinds.count("end") != 1 or sections[-1].lower().split() != ["end"]:
        raise InvalidRequest("an LP file must finish with End; is it cut short?")
    return keywords[0][0].lower().startswith("max"), "".join(sections)


def read_lp(lines: Lines) -> Instance:
    text = _SUBSCRIPT.sub(lambda found: found[0].translate(_HIDE), _without_comments(lines))
    is_maximized, text = _checked(text)
    with needs_extra("ocean"):
        import dimod
    try:
        model = dimod.lp.loads(text)
    except (ValueError, RuntimeError, IndexError):
        raise InvalidRequest(
            f"is not valid LP; its objective must look like {_EXAMPLE}, and each bound like `0 <= x <= 1`"
        ) from None
    bqm, fixed = dimod.BQM("BINARY"), {}
    for variable in model.variables:
        low, high = model.lower_bound(variable), model.upper_bound(variable)
        if low == high and (low in (0, 1) or model.vartype(variable) is dimod.REAL):  # Gurobi's constant
            fixed[variable] = low
        elif (low, high) != (0, 1) or model.vartype(variable) is dimod.REAL:
            raise InvalidRequest(
                f"is an LP file whose variable {variable.translate(_SHOW)!r:.40} is not binary; "
                "each must be listed under Binary, and have no bounds but 0 and 1"
            )
        bqm.add_variable(variable)
    bqm.add_linear_from(model.objective.iter_linear())
    for u, v, bias in model.objective.iter_quadratic():
        if u == v:
            bqm.add_linear(u, bias * fixed.get(u, 1))
        else:
            bqm.add_quadratic(u, v, bias)
    bqm.fix_variables(fixed)
    h, (heads, tails, J), offset, labels = bqm.to_numpy_vectors(sort_labels=False, return_labels=True)
    labels = [label.translate(_SHOW) for label in labels]
    edges = np.stack([heads, tails], axis=1).astype(np.int64)
    instance = Instance("lp", labels, h, edges, J, "BINARY", float(offset + model.objective.offset))
    return instance.negated() if is_maximized else instance
