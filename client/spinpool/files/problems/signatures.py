"""The marks by which a file names its own format, whether or not that is one which can be read."""

import re

from spinpool.model.errors import InvalidRequest

_SENSE = "(max|min)(imi[sz]e|imum)?"
# These match a line at the top, in lower case and with single spaces between its words.
_READ = {
    "mtx": r"%+ ?matrixmarket\b",
    "qbsolv": r"p qubo\b",
    "dimacs": r"p (edges?|col) \d",
    "uai": r"(markov|bayes)( ?[\d#%/]|$)",
    "lp": rf"{_SENSE}( ?\\|$)|(max|min)imi[sz]e \w+ ?:",
}
_FOREIGN = {
    "a TSPLIB file": r"type ?: ?(a?tsp|hcp|sop|cvrp|tour)\b|edge_weight_|node_coord_section",
    "an MPS file": r"(rows|objsense( max| min)?)$",
    "a DIMACS CNF formula": r"p w?cnf\b|h( -?\d+)+ 0$",
    "a DIMACS flow or path problem": r"p (max|min|sp|asn) \d",
    "a pseudo-Boolean OPB file": r"\* #variable=",
    "an OPB or lp_solve file": r"(max|min) ?: ?[-+]?[\d. ]*[a-z]",
    "a QPLIB file": r"qplib_\d",
    "a GML or Graphviz graph": r"graph ?\[|(strict )?(di)?graph( \S+)? ?\{",
    "a Pajek graph": r"\*vertices \d",
    "XML or HTML": r"<[?!a-z]",
}
_FOREIGN_BYTES = {
    "a pickle": rb"\x80[\x02-\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an HDF5 file": rb"\x89HDF",
    "a Parquet file": rb"PAR1",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a tar archive": rb"(?s:.){257}ustar[\0 ]",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
}
_JSON = r"\{|\[ ?[\[{]"
_ANY = re.compile("|".join([*_READ.values(), *_FOREIGN.values(), _JSON]))


def foreign(kind: str) -> InvalidRequest:
    return InvalidRequest(
        f"is {kind}, which spinpool does not read; it needs a QUBO, Ising or max-cut problem"
    )


def refuse_foreign_bytes(start: bytes) -> None:
    for kind, pattern in _FOREIGN_BYTES.items():
        if re.match(pattern, start):
            raise foreign(kind)


def plain_words(line: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', line[:200].lower())


def signed_format(line: str, expected: str | None) -> str | None:
    """The format that a line above the data announces. One that cannot be read is refused."""
    line = " ".join(plain_words(line))
    if expected == "lp" and re.match(rf"{_SENSE} (?!:)", line):  # elsewhere "Max cut 7" is a title
        return "lp"
    if not _ANY.match(line):
        return None
    for format, pattern in _READ.items():
        if re.match(pattern, line):
            return format
    for kind, pattern in _FOREIGN.items():
        if re.match(pattern, line):
            raise foreign(kind)
    raise InvalidRequest(
        "is JSON below a comment or title, which JSON does not allow; delete what is above it"
    )
