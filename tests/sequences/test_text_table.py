import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack.sequences import text_table
from sketchtrack.sequences.text_table import read_table

BOXES = [[198, 214.5, 34, 81], [math.nan] * 4, [1195, -2.25, 34, 81]]
PLAIN = "198,214.5,34,81\nNaN,NaN,NaN,NaN\n1195,-2.25,34,81\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.txt"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.rstrip(),
        *(PLAIN.replace(",", separator) for separator in ("\t", " ", "   ", ";", "|", ", ", ",\t", " ; ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", ",,\n,,,,,\n")),
        *(PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        PLAIN.replace("214.5", "２１４．５"),
        GERMAN,
        GERMAN.replace(";", "\t"),
        GERMAN.replace(";", " "),
        GERMAN.replace("1195", "1.195"),
        GERMAN.replace("1195", "1\u202f195"),
        "sep=;\n" + GERMAN,
        ("Größe;;;\n;;;\nX;Y;W;H\n" + GERMAN).encode("cp1252"),
        "Ground truth, 2024\n\nx,y,w,h\n(px),(px),(px),(px)\n" + PLAIN,
        "# x y w h\n" + PLAIN.replace(",", " ") + "# the end\n",
        '"198","214,5","34","81"\n"NaN","NaN","NaN","NaN"\n"1195","-2,25","34","81"\n',
        '"198,214.5,34,81"\n"NaN,NaN,NaN,NaN"\n"1195,-2.25,34,81"\n',
        PLAIN.replace("1195", '"1,195"'),
        PLAIN.replace("-", "\u2212") + "\x1a",
        PLAIN.replace("NaN,NaN,NaN,NaN", "nan"),
        PLAIN.replace("NaN", "#N/A"),
        "198\t214.5\t34\t81\nNaN,NaN,NaN,NaN\n1195 -2.25 34 81\n",
        "".join(f",{line}\n" for line in PLAIN.split()),
    ],
)
def test_ordinary_variations_give_the_same_numbers(table, content):
    np.testing.assert_array_equal(table(content).numbers(), BOXES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2,3,4\n\n1,2,x,4\n", r"line 3: 'x' is not a number"),
        ("1,2,x,4\n1,2,3,4\n", r"line 1: 'x' is not a number"),
        ("1,2,3\n1,2,3,4\n1,2,3,4\n", r"line 1: 3 values, but other rows have 4"),
        ("x,y,w,h\n1,5,2,3,4\n1,5,2,3,4\n", r"line 2: 5 values, but the header has 4"),
        ("1,2,3,4\n#REF!,2,3,4\n", r"line 2: '#REF!' is not a number"),
        ("1,2,3,4\n1e999,2,3,4\n", r"line 2: '1e999' is too large"),
        ("1;2;3;4\n1,234;2;3;4\n", r"line 2: '1,234' could be 1.234 or 1234"),
        ("1;2;3;4\n1.234;2;3;4\n", r"line 2: '1.234' could be 1.234 or 1234"),
        (b"PK\x03\x04rest", "save it as CSV"),
        (b"\x89PNG\r\n\x1a\n\x01\x02", "not a text file"),
    ],
)
def test_faults_are_named_by_file_and_line(table, content, message):
    with pytest.raises(ValueError, match=rf"table\.txt.*{message}"):
        table(content).numbers()


@pytest.mark.parametrize(
    "content",
    [
        'Length (cm),Class\n5.1,"a, b"\n4.9,Iris setosa\n',
        "Iris\r\nLENGTH;class\r\n5,1;a, b\r\n4,9;Iris setosa\r\n",
        "length\tclass\n5.1\ta, b\n4.9\tIris setosa\n",
    ],
)
def test_labels_stay_text_and_columns_are_found_in_any_case(table, content):
    read = table(content)
    assert read.numbers([read.column("length")]).tolist() == [[5.1], [4.9]]
    assert read.texts(read.column("label", "class")) == ["a, b", "Iris setosa"]


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, "cp1251") for label in ("мышь", "Крыса белая", "собака")),
        *((label, "cp932") for label in ("マウス", "ねずみ", "自動車")),
        *((label, "cp1252") for label in ("Bär", "µm", "mâle", "tête", "maçã", "naïve", "rat’s nest", "Größe")),
        ("생쥐", "cp949"),
        *(("犬", encoding) for encoding in ("utf-8", "utf-16-le", "utf-16")),
    ],
)
def test_a_label_comes_back_from_the_encoding_of_its_language(table, label, encoding):
    assert table(f"x,y,w,h,label\r\n1,2,3,4,{label}\r\n".encode(encoding)).texts(4) == [label]


@pytest.mark.parametrize("name", ["#2 arm", "#blue", "# 2 arm", "A; left", "a|b", "A; left; far"])
@pytest.mark.parametrize("header", ["", "zone,x,y\n", "# drawn on day 2\nzone,x,y\n# as below, with care\n"])
def test_a_name_is_no_comment_and_holds_no_separator(table, header, name):
    read = table(header + "".join(f"{name},{n},20\n" for n in range(3)))
    assert read.texts(0) == [name] * 3 and read.numbers([1]).ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("comment", ["#1.5,2,3,4", "# 1,2,3,4", "#x,y,w,h", "# was 1,2,3,4"])
def test_a_row_that_is_commented_out_stays_out(table, comment):
    assert len(table(f"1,2,3,4\n{comment}\n1,2,3,4\n").rows) == 2


def test_a_plain_table_does_not_load_the_separator_library(tmp_path):
    (tmp_path / "a.txt").write_text("frame, x, y\n1, 2.5, 3\n2, 2.5, 3\n")
    script = f"from sketchtrack.sequences.text_table import *; import sys; read_table({str(tmp_path / 'a.txt')!r})"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'clevercsv' not in sys.modules"], check=True)


def test_rows_may_differ_in_length(table):
    read = table("1,2,3,4\n0\n1,2,3,4,5,6,7,8\n")
    assert [len(read.values(row)) for row in read.rows] == [4, 1, 8]


def test_a_file_past_the_limit_is_refused(table, monkeypatch):
    monkeypatch.setattr(text_table, "MAX_TABLE_BYTES", 10)
    with pytest.raises(ValueError, match="past the limit"):
        table(PLAIN)


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.integers(-300_000, 300_000), min_size=4, max_size=4), min_size=1, max_size=5),
    st.sampled_from([1, 10, 100, 1000]),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    st.sampled_from(["", "x,y,w,h\n", "My boxes\nX,Y,W,H\n"]),
)
def test_a_table_is_read_exactly_or_called_ambiguous(table, rows, divisor, marks, header):
    separator, decimal = marks
    expected = np.array(rows) / divisor
    lines = (separator.join(f"{value:.10g}".replace(".", decimal) for value in row) for row in expected)
    try:
        numbers = table(header.replace(",", separator) + "\n".join(lines)).numbers()
    except ValueError as fault:
        assert divisor == 1000 and "could be" in str(fault)
    else:
        np.testing.assert_array_equal(numbers, expected)


@settings(max_examples=400)
@given(st.one_of(st.binary(max_size=60), st.text('019.,;-e \t\n\r"#|xNa\x1f\x0b', max_size=60)))
def test_any_bytes_give_numbers_or_a_value_error(table, content):
    try:
        read = table(content)
        numbers = read.numbers()
    except ValueError as fault:
        assert "table.txt" in str(fault)
    else:
        assert numbers.shape == (len(read.rows), read.width) and not np.isinf(numbers).any()
