import pytest

from moetrack.evaluation.attributes import read_attributes
from moetrack.runtime.errors import InputError


def read(tmp_path, table):
    (tmp_path / "table.csv").write_text(table)
    return read_attributes(tmp_path / "table.csv", ["a", "b", "c"])


@pytest.mark.parametrize(
    ("table", "left_out"),
    [
        ('sequence,night,notes\na,1,"dusk, windy"\nb,0,\nc,1\n', "notes"),
        ("pilot,clip,night\nAnn,a,Yes\nBo,b,no\nAnn,c,YES\n", "pilot"),
        ("sequence,frames,night\na,1,1.0e+00\nb,450,0.0e+00\nc,90,1.0e+00\n", "frames"),
    ],
)
def test_a_column_that_holds_no_flags_is_named_and_left_out(tmp_path, caplog, table, left_out):
    assert read(tmp_path, table) == {"night": {"a", "c"}}
    assert repr(left_out) in caplog.text


def test_a_table_with_no_flags_at_all_is_refused(tmp_path):
    with pytest.raises(InputError, match="no column of flags"):
        read(tmp_path, "sequence,night\na,x\nb,\n")


@pytest.mark.parametrize("slip", ["l", "", "2"])
def test_one_slip_does_not_make_a_column_text(tmp_path, slip):
    with pytest.raises(InputError, match=r"line 3: .* is under 'night'"):
        read(tmp_path, f"sequence,night\na,1\nb,{slip}\nc,0\n")
