"""A format is guessed only where no other fits, and a refusal names the cause."""

import gzip

import numpy as np
import pytest

from spinpool import InvalidRequest
from tests.support.files import saved

MTX = "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 -1\n1 2 1\n2 2 -2"
LP = "Minimize\n obj: x\nBinary\n x\nEnd"


@pytest.mark.filterwarnings("ignore::spinpool.files.problems.lines.SkippedLine")
@pytest.mark.parametrize(
    ("content", "name", "format"),
    [
        ("3 2\n1 2 1\n3 2 1", "a.txt", "maxcut"),
        ("3 2 J\n1 2 1\n2 3 1", "G7.txt", "maxcut"),
        ("Graph\nMax cut 7\n3 2\n1 2 1\n3 2 1", "a.txt", "maxcut"),
        ("3 2\n1 1 1\n2 3 1", "a.txt", "biqmac"),
        ("3 2\n1 2 1\n2 3 1", "a.sparse", "biqmac"),
        ("3 2\n1 1 1\n1 2 1", "a.qs", "biqmac"),
        ("3 2\n1 1 1\n1 2 1", "A.QH", "qubist"),
        (gzip.compress(b"3 2\n1 1 1\n1 2 1", mtime=0), "a.qh.gz", "qubist"),
        ("1\n2 1\n1 2 1", "a.txt", "orlib"),
        ("c a graph\np edge 2 1\ne 1 2", "a.txt", "dimacs"),
        ("\\ a model\n" + LP, "a.txt", "lp"),
        ("min x\nbin x\nend", "a.lp", "lp"),
        ("#\n1 2 1", "a.txt", "ising"),
        ("1 2 1", "a.ising", "ising"),
    ],
)
def test_what_settles_a_format(read, content, name, format):
    assert read(content, name=name).format == format


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("3 2\n1 1 1\n1 2 1", {}, "--format biqmac or --format qubist"),
        ("3 1\n2 1 1", {}, "--format maxcut or --format qubist"),
        ("3 2\n0 0 1\n0 2 1", {}, "if so, give --format qubist"),
        ("3 2\n1 1 1\n3 2 1", {}, "unlike a max-cut graph.*unlike a Biq Mac matrix"),
        ("#\n# My QUBO\n#\n0 1 1", {}, "--format ising.*--vartype BINARY"),
        ("1 2 3\n4 5 6\n7 8 9", {"vartype": "SPIN"}, "could be a 3 x 3 matrix.*--format ising"),
        ("1,0,-2\n0,1,3\n0,0,-1", {"format": "dimod", "vartype": "BINARY"}, "--format matrix.*headings"),
        (
            "1 0 0 2\n" * 4,
            {},
            "does not say which values x takes; give --format matrix with --vartype BINARY",
        ),
        (saved(np.save, np.eye(2)), {}, "does not say which values x takes"),
        (saved(np.save, np.eye(2)), {"format": "ising"}, "its format is matrix, not ising; drop --format"),
        (MTX, {}, "--format mtx with --vartype BINARY"),
        (MTX, {"format": "dimod", "vartype": "BINARY"}, "its format is mtx, not dimod"),
        (MTX.partition("\n")[2], {"vartype": "BINARY"}, "size line of a Matrix Market file"),
        ("0 1\n1 2\n2 3", {"vartype": "SPIN"}, "edges with no weights.*2 x 2 matrix"),
        ("5 4\n1 2\n2 3\n3 4\n4 5", {}, "edges with no weights; give each row a third column"),
        ("1 2 1\n2 1 1\n2 3 4\n3 2 4", {"format": "ising"}, "both directions"),
        ("3 4\n1 2 1\n2 1 1\n2 3 4\n3 2 4", {}, "both directions"),
        ("p,q,r\n5,1,2\n4,2,3", {"format": "ising"}, "which column has the values"),
        ("1 2 1", {"format": "ising", "problem": 2}, "only one problem"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_ambiguous_file_is_refused_with_the_choices(read, content, options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        ("NAME: a\nTYPE: TSP\nDIMENSION: 3\n1 0 0\n2 1 1", "a.txt", "TSPLIB"),
        ("NAME a\nROWS\n N obj\nCOLUMNS", "a.txt", "MPS"),
        ("c hard\np cnf 2 1\n1 2 0", "a.txt", "CNF"),
        ("p max 2 1\na 1 2 5", "a.txt", "flow"),
        ("* #variable= 2 #constraint= 0\nmin: +1 x1 x2;", "a.txt", "OPB"),
        ("/* lp_solve */\nmax: 3x + 2y;", "a.lp", "lp_solve"),
        ("graph [\n node [ id 0 ]\n]", "a.txt", "GML"),
        ("*Vertices 2\n1 2 1", "a.txt", "Pajek"),
        ('<?xml version="1.0"?>\n<graphml/>', "a.txt", "XML"),
        ("1 2 0\n2 3 0", "a.wcnf", "weighted CNF"),
        (b"\x80\x04\x95", "a.txt", "pickle"),
        (b"MATLAB 5.0 MAT-file", "a.txt", "MATLAB"),
        (b"\x89HDF\r\n", "a.txt", "HDF5"),
        ('# from the lab\n{"variable_ids": []}', "a.txt", "JSON below a comment"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, content, name, kind):
    with pytest.raises(InvalidRequest, match=kind):
        read(content, name=name)
