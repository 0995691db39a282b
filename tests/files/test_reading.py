import bz2
import gzip
import json
import lzma
import re
import struct
from contextlib import suppress

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinpool import InvalidRequest, TooLarge
from spinpool.files import problems as formats
from spinpool.files import text
from spinpool.files.problems.lines import SkippedLine
from tests.support.files import KINDS, ROW_KINDS, SMALL, saved, written

BIASES = st.floats(-20, 20, allow_subnormal=False)  # some formats halve them


@st.composite
def models(draw):
    size = draw(st.integers(1, 6))
    pairs = draw(st.sets(st.tuples(st.integers(0, size - 1), st.integers(0, size - 1))))
    bqm = dimod.BQM(size, draw(st.sampled_from(["SPIN", "BINARY"])))
    bqm.add_linear_from({v: draw(BIASES) for v in range(size)})
    bqm.add_quadratic_from({(a, b): draw(BIASES) for a, b in sorted(pairs) if a < b})
    bqm.offset = draw(BIASES)
    return bqm


@pytest.mark.parametrize("kind", KINDS)
@given(models())
def test_each_format_gives_back_its_model(read, kind, bqm):
    content, meant, options = written(kind, bqm)
    assert read(content, **options).to_bqm().is_almost_equal(meant, places=11)


@pytest.mark.parametrize("kind", KINDS)
@given(models())
def test_a_guess_is_never_wrong(read, kind, bqm):
    content, meant, options = written(kind, bqm)
    try:
        guessed = read(content, vartype=options["vartype"])
    except InvalidRequest as error:
        assert f"--format {options['format']}" in str(error)
    else:
        assert guessed.to_bqm().is_almost_equal(meant, places=11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("ending", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_a_compressed_file(read, kind, ending, module):
    content, meant, options = written(kind, SMALL)
    packed = module.compress(content)
    assert read(packed, name=f"problem{ending}", **options).to_bqm().is_almost_equal(meant, places=11)
    with pytest.raises(InvalidRequest, match=f"is a damaged {ending} file"):
        read(packed[:-9], name=f"problem{ending}", **options)
    with pytest.raises(InvalidRequest, match=f"end its name in {ending.lower()}"):
        read(packed, **options)


HABITS = {
    "tabs": lambda line: line.replace(" ", "\t"),
    "commas": lambda line: line.replace(" ", ",") + ",,",
    "spaced commas": lambda line: "  " + line.replace(" ", " , "),
    "decimal commas": lambda line: line.replace(" ", ";").replace(".", ",") if " " in line else line,
    "quotes": lambda line: ",".join(f'"{word}"' for word in line.split()),
    "CRLF": lambda line: line + "\r",
    "comments": lambda line: f"% above\n\n{line} # beside\n,,,\nc below",
    "capitals": str.swapcase,
    "exponents": lambda line: re.sub(r"-?\d+\.\d+(?![\de])", lambda found: f"{float(found[0]):+.17E}", line),
}


@pytest.mark.parametrize("kind", ROW_KINDS)
@pytest.mark.parametrize("habit", HABITS)
def test_a_file_as_people_save_it(read, kind, habit):
    content, meant, options = written(kind, SMALL)
    lines = (
        line if line.startswith(("#", "c ")) else HABITS[habit](line)
        for line in content.decode().splitlines()
    )
    assert read("\ufeff" + "\n".join(lines), **options).to_bqm().is_almost_equal(meant, places=11)


def test_a_title_is_skipped_but_not_silently(read):
    with pytest.warns(SkippedLine, match="line 1, 'Spin glass 7'") as notes:
        assert read("Spin glass 7\ni,j,value\n1,2,0.5\n", "ising").J.tolist() == [0.5]
    assert len(notes) == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda bqm: json.dumps(bqm.to_serializable()),
        lambda bqm: bqm.to_file().read(),
        lambda bqm: dimod.BQM(bqm, dtype="f").to_file(version=1).read(),
    ],
)
def test_dimods_labels_come_back(read, save):
    bqm = dimod.BQM({(0, (1, "x")): 1, 0: -0.5, "0": 0.25}, {((0, (1, "x")), 0): 1}, 2, "BINARY")
    assert read(save(bqm)).to_bqm() == bqm


def test_coo_with_no_header_takes_a_vartype_and_a_maximum_is_negated(read):
    found = read("0 0 1e-3\n0 7 2.", vartype="BINARY", maximize=True)
    assert found.to_bqm() == dimod.BQM({0: -1e-3}, {(0, 7): -2}, 0, "BINARY")


def dimod_json(**changes):
    return json.dumps(SMALL.to_serializable() | changes)


def dimod_header(shape):
    header = json.dumps({"shape": shape, "dtype": "float64"}).encode()
    return b"DIMODBQM\2\0" + struct.pack("<I", len(header)) + header


@pytest.mark.parametrize(
    ("content", "format", "cause"),
    [
        ("3 2\n1 2 1\n2 3 1", None, "--format maxcut or --format biqmac"),
        ("0 1 1.5", None, "--format ising.*--vartype BINARY"),
        ("# vartype=BINARY\n0 1 1", "ising", "BINARY"),
        ("3 3\n1 2 1\n2 3 1", "maxcut", "line 1: the header gives 3 rows, but the file has 2"),
        ("3 2\n1 2 1\n\n0 3 1", "maxcut", "line 4, for 0 and 3: .* from 1 to 3"),
        ("3 1\n2 1 1", "biqmac", "line 2.*upper triangle"),
        ("1 2 1\n2 3 1", "maxcut", "line 1 must give the numbers"),
        ("p qubo 0 3 1 1\n0 0 1\n1 1 1\n0 1 1", None, "gives 1 diagonal rows, but the file has 2"),
        ("p qubo 0 3 0 0", "maxcut", "its format is qbsolv"),
        ("1 2 1\njunk\n", "ising", "line 2 must be `i j value`"),
        ("x 2 1\n1 2 1", "ising", "line 1.*'x'"),
        ("1 2 1\n1 2.5 1", "ising", "line 2.*whole"),
        ("1 2 nan", "ising", "line 1: 'nan' is not a finite"),
        ("#N/A,2,1\n1,2,1", "ising", "line 1.*#N/A"),
        ("1,2,about 3\n1,2,1", "ising", "line 1"),
        ("1 2 1_0", "ising", "line 1"),
        ("1;2;1,234", "ising", "line 1: '1,234'"),
        ("1,,2,3", "ising", "line 1 has an empty cell"),
        ("weight,source,target\n,1,2\n4,2,3", "ising", "line 2 has an empty cell"),
        (",7,2\n4,2,3", "ising", "line 1 has an empty cell"),
        ("weight,source,target\nabout 5,1,2\n4,2,3", "ising", "line 2"),
        ("1;2;1.200\n2;3;0,5", "ising", "line 2 has a decimal comma, so the point in line 1"),
        ("# nothing\n", None, "holds no problem"),
        ("MARKOV\n2\n2 3\n", None, "line 3: variable 1 has 3 states"),
        ("MARKOV 3 2 2 2\n1\n3 0 1 2", None, "line 3.*pairwise"),
        ("MARKOV 1 2 1 1 0\n2\n0 1", None, "line 3.*above 0"),
        ("MARKOV 1 2 1 1 0 2 1", None, "ends after line 1"),
        ("MARKOV 1 2 1 1 0 2 1 1\n5", None, "line 2.*after the last table"),
        (dimod_json(quadratic_head=[-1, 1]), None, "out of range"),
        (dimod_json(quadratic_head=[0]), None, "lengths"),
        (dimod_json(variable_labels=[0, 0, 1]), None, "different labels"),
        (dimod_json(linear_biases=[0, float("inf"), 0]), None, r"linear_biases\[1\]: must be finite"),
        (
            written("bqpjson", SMALL)[0].replace(b'"id_head": 1', b'"id_head": 9'),
            None,
            r"quadratic_terms\[1\]",
        ),
        ('{"a":\n1,}', None, "line 2"),
        ("[" * 100_000, None, "nested"),
        (SMALL.to_file().read()[:-3], None, "cut short"),
        (SMALL.to_file().read()[:-1] + b"\0", None, "two copies"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named(read, content, format, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(content, format)


@pytest.mark.parametrize(
    "content",
    [
        "99999999999 1\n1 2 1",
        "2 1e300",
        "p qubo 0 4000000000 0 0",
        "MARKOV 9999999999",
        "p edge 4000000000 0",
        "%%MatrixMarket matrix array real general\n100000 100000",
        saved(
            np.lib.format.write_array_header_1_0,
            {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2},
        ),
        dimod_header([1, 10**12]),
    ],
)
def test_a_huge_header_is_refused(read, content):
    with pytest.raises(TooLarge, match="over the limit"):
        read(content)


def test_a_small_archive_of_a_huge_file_is_refused_before_it_is_parsed(read, monkeypatch):
    monkeypatch.setattr(formats, "_MOST_BYTES", 2**20)
    with pytest.raises(TooLarge, match="limit of 1 MiB"):
        read(lzma.compress(b"junk\n" * 2**18, preset=0), name="a.xz")


def test_only_a_uai_file_may_have_a_very_long_line(read):
    with pytest.raises(TooLarge, match=r"line 1 .* for a row"):
        read("1," * 2**20)
    assert len(read(f"MARKOV 600000 {'2 ' * 600_000} 0").h) == 600_000


def test_endless_blank_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr(text, "_SPARE_LINES", 100)
    for start in ("", "1 2 1", "Minimize"):
        with pytest.raises(TooLarge, match="blank lines"):
            read(start + "\n" * 200)


@pytest.mark.filterwarnings("ignore::spinpool.files.problems.lines.SkippedLine")
@pytest.mark.parametrize("kind", KINDS)
@given(
    st.integers(0, 10**4),
    st.binary(max_size=3) | st.sampled_from([b"-", b"9e99", b"\n", b"[]", b"null"]),
    st.integers(0, 5),
)
def test_a_damaged_file_gives_a_problem_or_a_message(read, kind, place, junk, lost):
    content, _, options = written(kind, SMALL)
    place %= len(content)
    with suppress(InvalidRequest):
        assert np.isfinite(read(content[:place] + junk + content[place + lost :], **options).J).all()
