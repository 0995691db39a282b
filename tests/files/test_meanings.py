"""Each file stands for the objective that its format and its comments give it."""

import io

import dimod
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import spinpool
from spinpool import InvalidRequest
from tests.support.files import INSTANCES, needs_instances, saved
from tests.support.laws import law

QUBO = "p qubo 0 2 2 1\n0 0 -1\n1 1 1\n0 1 -3"  # its values are -3, -1, 0 and 1
BINARY = {"vartype": "BINARY"}


def values(instance):
    """Of the file's objective, at every state, from low to high."""
    return sorted(law(**instance.terms).energies * (-1 if instance.is_negated else 1))


@needs_instances
@pytest.mark.parametrize(
    ("name", "options", "size", "lowest"),
    [
        ("qubist.qh", {}, 2, -3.5),
        ("offset.qs", {}, 2, 0),
        ("scaled.qubo", {}, 2, 4),
        ("general.mtx", BINARY, 2, -2),
        ("sym.mtx", BINARY, 2, -6),
        ("matrix3.csv", {"format": "matrix", **BINARY}, 3, -2),
        ("weight_first.csv", {"format": "ising"}, 3, -9),
        ("sparse.qubo", {}, 2, -2.5),
        ("dimacs.col", {}, 3, -2),
        ("orlib.txt", {}, 2, 0),
    ],
)
def test_files_that_are_easy_to_misread(name, options, size, lowest):
    instance = spinpool.read(INSTANCES / "misread" / name, **options)
    assert (len(instance.labels), values(instance)[0]) == (size, lowest)


@pytest.mark.parametrize(
    ("remarks", "scale", "offset"),
    [
        ("c scale : 2\nc offset : 5", 2, 5),
        ('"c offset : 5"', 1, 5),
        ("# ObjectiveOffset -3", 1, -3),
        ("% Constant term = 1,5", 1, 1.5),
        ("// scale=0.5, offset=4e0", 0.5, 4),
        ("Energy offset;7;;", 1, 7),
        ("c coupling constant 3, at time scale 2", 1, 0),
    ],
)
@pytest.mark.parametrize("maximize", [False, True])
def test_an_offset_or_scale_in_a_comment_counts(read, remarks, scale, offset, maximize):
    found = read(f"{remarks}\n{QUBO}", maximize=maximize)
    assert values(found) == [scale * (value + offset) for value in (-3, -1, 0, 1)]


def test_a_comment_may_follow_the_rows_and_give_the_sense(read):
    found = read(f"{QUBO}\nc offset 2\nc maximize")
    assert found.is_negated and values(found) == [-1, 1, 2, 3]
    assert not read(f"c maximize\n{QUBO}", maximize=False).is_negated


def test_an_offset_leaves_a_cut_alone(read):
    graph = read("# offset: 10\n3 2\n1 2 1\n3 2 4")
    assert graph.cut(values(graph)[0]) == 5


@pytest.mark.parametrize(
    "top",
    [
        "weight,source,target",
        "Run 7\nWeight;From;To",
        '"Edge weight","Node 1","Node 2"',
        "J\ti\tj",
        "# value u v",
    ],
)
@pytest.mark.filterwarnings("ignore::spinpool.files.problems.lines.SkippedLine")
def test_headings_say_which_column_is_which(read, top):
    found = read(f"{top}\n5,1,2\n4,2,3", "ising")
    assert found.to_bqm() == dimod.BQM({}, {(1, 2): 5, (2, 3): 4}, 0, "SPIN")


def test_the_index_that_pandas_writes_is_passed_over(read):
    found = read(",source,target,weight\n0,1,2,5\n1,2,3,4", "ising")
    assert found.to_bqm() == dimod.BQM({}, {(1, 2): 5, (2, 3): 4}, 0, "SPIN")


def test_only_the_variables_that_a_chips_file_names_are_kept(read):
    assert read("p qubo 0 128 2 1\n3 3 -1\n70 70 0.5\n3 70 -2").labels == [3, 70]
    assert read("128 2\n3 3 -1\n70 3 2", "qubist").labels == [3, 70]


def test_a_dimacs_edge_that_is_listed_both_ways_counts_once(read):
    for count in (2, 4):
        assert read(f"p edge 3 {count}\ne 1 2\ne 2 1\ne 2 3\ne 3 2").J.tolist() == [1, 1]


def as_mtx(Q, **options):
    scipy.io.mmwrite(file := io.BytesIO(), Q, **options)
    return file.getvalue()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
@pytest.mark.parametrize("form", [np.array, np.triu, lambda Q: Q + Q.T], ids=["full", "upper", "symmetric"])
def test_a_matrix_is_q_in_xqx(read, vartype, size, form):
    Q = form(np.random.default_rng(size).integers(-9, 9, (size, size)))
    numbers = np.arange(size)
    for content, format in (
        (saved(np.save, np.asfortranarray(Q)), None),
        (saved(np.savez, Q.astype("f")), None),
        (saved(np.savetxt, Q, delimiter=","), "matrix"),
        (saved(np.savetxt, Q, header=str(size) * (size > 1), comments=""), "matrix"),
        (
            saved(
                np.savetxt,
                np.c_[numbers, Q],
                header=" ".join(map(str, ["", *numbers])).replace(" ", ","),
                comments="",
                delimiter=",",
            ),
            "matrix",
        ),
        (as_mtx(Q), None),
        (as_mtx(sparse.coo_array(Q / 1)), None),
    ):
        bqm = read(content, format, vartype=vartype).to_bqm()
        states = dimod.ExactSolver().sample(dimod.BQM(size, vartype)).record.sample
        assert bqm.energies((states, sorted(bqm.variables))).tolist() == [
            x @ Q @ x for x in states.astype(int)
        ]


@pytest.mark.parametrize("table", ["a,b,c\n1,0,2\n0,3,0\n0,0,4", ",a,b,c\na,1,0,2\nb,0,3,0\nc,0,0,4"])
def test_a_tables_headings_name_its_variables(read, table):
    found = read(table, "matrix", **BINARY)
    assert found.to_bqm() == dimod.BQM({"a": 1, "b": 3, "c": 4}, {("a", "c"): 2}, 0, "BINARY")


def test_lp_as_gurobi_writes_it(read):
    found = read(
        "\\ Model a\nMaximize\n  2 x[0] - x[1,2] + 3 Constant + [ 4 x[0] * x[1,2]\n   - 2 x[0] ^2 ] / 2\n"
        "Subject To\nBounds\n Constant = 1\nBinaries\n x[0] x[1,2]\nEnd\n"
    )
    assert found.is_negated
    assert -found.to_bqm() == dimod.BQM({"x[0]": 1, "x[1,2]": -1}, {("x[0]", "x[1,2]"): 2}, 3, "BINARY")


def lp(objective="x + y", more=""):
    return f"Minimize\n obj: {objective}\n{more}\nBinary\n x y\nEnd"


def mtx(kind, body):
    return f"%%MatrixMarket matrix {kind}\n{body}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"c add the offset 3 to get the tour's length\n{QUBO}", "line 1.*may give the objective's offset"),
        (f"c offset: 3\nc offset: 4\n{QUBO}", "line 2 gives the offset as 4.0, after 3.0"),
        (f"c offset: nan\n{QUBO}", "line 1: 'nan' is not a finite"),
        (f"c vartype=SPIN\n{QUBO}", "vartype is SPIN"),
        (lp(more="Subject To\n c1: x + y <= 1"), "with constraints"),
        (lp(more="SOS\n s1: S1:: x:1 y:2"), "with constraints, under 'SOS'"),
        (lp("x + z"), "'z' is not binary"),
        (lp(more="Bounds\n x = 0.5"), "'x' is not binary"),
        (lp("2 x y"), "stray 'y'"),
        (lp("x + y +"), r"stray '\+'"),
        (lp("x ; + y"), "stray ';'"),
        (lp("x * y"), "not valid LP"),
        (lp("x + \0y"), "line 2 has a NUL"),
        (lp()[:-4], "cut short"),
        ("\\ offset: 2\n" + lp("x + 1"), "both in its objective and in a comment"),
        (mtx("coordinate real general", "2 2 2\n1 1 1"), "line 2: the header gives 2 entries"),
        (mtx("coordinate real general", "2 3 0"), r"shape \(2, 3\)"),
        (mtx("coordinate real general", "2 2 1\n0 1 1"), "line 3.*from 1 to 2"),
        (mtx("coordinate real general", "2 2 1\n1 1 1.5x"), "line 3: '1.5x'"),
        (mtx("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1"), "one triangle"),
        (mtx("coordinate complex general", "1 1 1\n1 1 1 1"), "line 1 must be"),
        (mtx("array real general", "2 2\n1\n2\n3"), "gives 4 entries, but the file has 3"),
        ("1 2 3 4\n1 2 3\n", "line 1 must be `i j value`"),
        ("1 0 0 0\n0 1 0 0\n0 0 1\n0 0 0 1", "line 3 has 3 cells"),
        ("1 0 0 0\n0 1 0 0", r"shape \(2, 4\)"),
        (",a,b,d\nb,1,2,0\na,3,4,0\nd,0,0,1", "the same names, in the same order"),
        (saved(np.save, [[0, np.nan], [0, 0]]), r"Q\[0, 1\] is nan"),
        (saved(np.save, np.eye(2, dtype=complex)), "not real numbers"),
        (saved(np.savez, h=[1, 2], J=np.eye(2)), "holds the arrays h, J"),
        (saved(sparse.save_npz, sparse.eye_array(2)), "scipy.sparse archive"),
        ("p edge 2 1\nn 1 5\ne 1 2", "line 2 gives a node a weight"),
        ("p edge 2 2\ne 1 2 1\ne 2 1 3", "line 3.*a different weight"),
        ("p edge 3 2\ne 1 2", "gives 2 edges, but the file has 1"),
        ("1\n2 2\n1 2 1\n2 1 1", "one triangle"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_could_change_the_meaning_is_refused(read, content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(content, **BINARY)
