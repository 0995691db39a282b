import bz2
import gzip
import io
import lzma
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from spinpool import InvalidRequest
from spinpool.files.datasets import read_data, read_edges, tables
from tests.support.files import saved

ROWS = [[0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 0, 0]]


def idx(rows):
    rows = np.asarray(rows, np.uint8)
    return struct.pack(f">HBB{rows.ndim}I", 0, 8, rows.ndim, *rows.shape) + rows.tobytes()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")

    def read(content, name="data", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(folder / name, **options).tolist()

    return read


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix(read, kind):
    sparse.save_npz(file := io.BytesIO(), kind(np.array(ROWS)))
    assert read(file.getvalue()) == read(gzip.compress(file.getvalue()), "data.npz.gz") == ROWS


def test_a_sparse_matrix_with_an_index_out_of_range_is_refused(read):
    np.savez(file := io.BytesIO(), format="csr", shape=[1, 2], data=[1], indices=[10**9], indptr=[0, 1])
    with pytest.raises(InvalidRequest, match="not a readable"):
        read(file.getvalue())


def test_spins_and_grey_levels(read):
    assert read("-1,1,1,-1\n1,-1,-1,1\n1,1,-1,-1") == ROWS
    assert read(idx([[0, 51], [204, 255]]), grey=255) == pytest.approx(np.array([[0, 0.2], [0.8, 1]]))
    for content, options, cause in (
        ("-1,1\n-1,0", {}, "row 2, column 2 is 0, not -1 or 1"),
        ("0,17\n3,4", {"grey": 16}, "row 1, column 2 is 17, not a grey level"),
        ("0,1", {"grey": 1, "threshold": 1}, "together with a threshold"),
        ("0,1", {"grey": np.nan}, "must be a positive number"),
    ):
        with pytest.raises(InvalidRequest, match=cause):
            read(content, **options)


@given(
    arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.integers(0, 1)),
    st.sampled_from(",;\t |"),
    st.sampled_from(["%d", "%.1f", "%.18e"]),
)
def test_every_format_gives_the_rows_back(read, rows, separator, style):
    for content in (
        saved(np.save, rows),
        saved(np.save, np.asfortranarray(rows, ">f4")),
        saved(np.savez_compressed, images=rows.astype(bool), labels=rows[:, 0]),
        saved(np.savetxt, rows, fmt=style, delimiter=separator),
        idx(rows),
    ):
        assert read(content) == read(gzip.compress(content), "data.GZ") == rows.tolist()


@pytest.mark.parametrize(("ending", "module"), [(".bz2", bz2), (".xz", lzma)])
def test_other_compression(read, ending, module):
    assert read(module.compress(idx(ROWS)), f"data{ending}") == ROWS
    with pytest.raises(InvalidRequest, match=f"end its name in {ending}"):
        read(module.compress(idx(ROWS)))


def as_csv(*columns):
    return saved(np.savetxt, np.column_stack(columns), fmt="%g", delimiter=",")


# Each kind of feature, with its threshold.
FEATURES = {
    "bits": (lambda rng, shape: rng.integers(2, size=shape), 0.5),
    "spins": (lambda rng, shape: rng.choice([-1, 1], shape), 0),
    "sixteen greys": (lambda rng, shape: rng.integers(17, size=shape), 8),
    "ink on paper": (lambda rng, shape: rng.integers(256, size=shape) * (rng.random(shape) < 0.2), 128),
    "fractions": (lambda rng, shape: rng.random(shape).round(3), 0.5),
}


@pytest.mark.parametrize("kind", FEATURES)
@pytest.mark.parametrize("width", [2, 3, 7, 12, 16, 30, 64, 120])
def test_a_column_of_labels_is_caught_at_any_width(read, kind, width):
    (draw, threshold), rng = FEATURES[kind], np.random.default_rng(width)
    features, labels = draw(rng, (200, width)), rng.integers(10, size=200)
    bits = (features >= threshold).tolist()
    assert read(as_csv(features), threshold=threshold) == bits
    for content, column in (as_csv(labels, features), 1), (as_csv(features, labels), width + 1):
        with pytest.raises(InvalidRequest, match=f"looks like labels.*--ignore {column} to"):
            read(content, threshold=threshold)
        assert read(content, threshold=threshold, ignore=[str(column)]) == bits


def test_labels_are_named_before_a_threshold_is_advised(read):
    with pytest.raises(InvalidRequest, match="column 2 looks like labels"):
        read("0,7,1\n1,3,1\n")


def test_a_few_rows_show_labels_beside_grey_levels_or_fractions(read):
    with pytest.raises(InvalidRequest, match="column 1 looks like labels"):
        read("3,0,200\n7,255,0\n1,3,140\n2,200,0\n0,0,99\n", threshold=128)
    with pytest.raises(InvalidRequest, match="column 3 looks like labels"):
        read("0.1,0.7,0\n0.9,0.2,1\n0.4,0.6,1\n0.8,0.3,0\n0.2,0.5,1\n", threshold=0.5)


def test_a_long_table_is_not_judged_by_its_last_few_rows(read, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ENTRIES", 600)
    greys = np.random.default_rng(0).integers(256, size=(205, 3))
    greys[200:, 0] = range(5)
    assert read(as_csv(greys), threshold=128) == (greys >= 128).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0,1,1,0\r\n1,0,0,1\r\n\r\n,,,\r\n1,1,0,0",
        "Digits of 2026, run 3\n\nA,B,C,D\n0,1,1,0\n1,0,0,1\n1,1,0,0\n",
        "Export;;;\na;b;c;d\n0,0;1,0;1,0;0,0\n1,0;0,0;0,0;1,0\n1;1;0;0\n",
        '"a","b","c","d"\n"0","1","1","0"\n"1","0","0","1"\n"1","1","0","0"\n',
        "0,1,2,3\nFALSE,True,true,False\n1,0,0,1\n# a note\n1,1,0,0\n",
        "0,0\x1d;1;1;0\n1;0;0;1\n1;1;0;0\n",
        "sep=;\n 0 ; 1;1;0;\n1;0;0;1;\r1;1;0;0;\n",
        "Run 7\n0  1 1   0\n1 0 0 1\n1 1 0 0\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text) == ROWS


def test_options_pick_and_binarise(read):
    assert read("7" + ",9" * 64, threshold=8, ignore=["none"]) == [[0] + [1] * 64]
    assert read("0000000011\n1000000001\n") == [[0] * 8 + [1, 1], [1] + [0] * 8 + [1]]
    assert read(idx(np.reshape(ROWS, (3, 2, 2)) * 200), threshold=200) == ROWS
    assert read("Label,a,b\ncat,0,9\ndog,8,1\n", ignore=["label"], threshold=5) == [[0, 1], [1, 0]]
    assert read(saved(np.savez, a=np.eye(2), b=ROWS), key="b", ignore=["1", "4"]) == [
        row[1:3] for row in ROWS
    ]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("a,b\n0,1\n\n1,16\n", {}, "row 4, column 2 is 16, not 0 or 1; give --threshold"),
        ("0,1,0\n1,0\n", {}, "row 2 has 2 columns, but the first has 3"),
        ("0,1\n1,0,1\n", {}, "row 2 has 3 columns"),
        ("0,1\nNaN,0\n", {"threshold": 0.5}, "row 2, column 1 is nan"),
        ("1,inf\n3,inf\n2,inf\n1,inf\n0,inf\n", {"threshold": 2}, "row 1, column 2 is inf"),
        ("0,x,1,1\n0,1,1,1\n", {}, "row 1, column 2 is 'x'"),
        ("0,1\n#DIV/0!,1\n", {}, "row 2, column 1 is '#DIV/0!'"),
        ("0,,1\n0,1,1\n", {}, "row 1, column 2 is empty"),
        ("0;1\n1,234;0\n", {"threshold": 2}, "'1,234', not a number"),
        ("label,a\n7,200\n3,0\n", {"threshold": 128}, "headed 'label'.*--ignore 1"),
        (",0,1,2\n0,1,0,0\n1,0,0,1\n2,1,1,1\n", {"threshold": 1}, "column 1 is headed ''"),
        ('"a" "b"\n"1" 0 1\n"2" 1 1\n', {}, "column 1 is headed"),
        ("".join(f"0,{row}\n" for row in range(9)), {"threshold": 5}, "column 2 counts the rows"),
        ("7" + ",9" * 64, {"threshold": 8}, "65 columns.*--ignore none"),
        ("0,1\n1,0\n", {"threshold": 128}, "turns every value into 0"),
        ("", {}, "no rows"),
        ("only words\n", {}, "no row of numbers"),
        ("0,1".encode("utf-16"), {}, "not UTF-8"),
        (saved(np.save, [[0, 1], [np.nan, 0]]), {}, "row 2, column 1 is nan"),
        (saved(np.save, np.array([[0], [0, 1]], object)), {}, "object values"),
        (saved(np.save, [0, 1]), {}, "labels"),
        (saved(np.savez, a=ROWS, b=ROWS), {}, "--key: a, b"),
        (idx(ROWS)[:-1], {}, "cut short"),
        (struct.pack(">HBB3I", 0, 8, 3, 2**31, 28, 28), {}, "over the limit"),
    ],
)
def test_a_fault_is_named(read, content, options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(content, **options)


@given(
    st.sampled_from([saved(np.save, ROWS), saved(np.savez, ROWS), idx(ROWS), b'a,b\n"0",1\n1,0\n']),
    st.integers(0, 400),
    st.binary(max_size=4),
    st.integers(0, 4),
)
def test_a_damaged_file_gives_rows_or_a_message(read, content, place, junk, lost):
    place %= len(content)
    with suppress(InvalidRequest):
        assert np.isin(read(content[:place] + junk + content[place + lost :]), (0, 1)).all()


def test_an_edge_list(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n1,2\n")
    assert read_edges(tmp_path / "edges.csv").tolist() == [[0, 1], [1, 2]]
