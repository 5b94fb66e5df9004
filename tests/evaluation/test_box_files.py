import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moetrack.evaluation.box_files import read_boxes, read_numbers, read_table
from moetrack.runtime.errors import InputError

BOXES = [[209, 155.5, 100, 63], [-3, 0, 12.25, 7]]


def read(tmp_path, content, **options):
    path = tmp_path / "boxes.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_boxes(path, **options).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "209,155.5,100,63\n-3,0,12.25,7",
        "209\t155.5\t100\t63\r\n-3\t0\t12.25\t7\r\n",
        "  209  155.5 100 63 \n-3 0 12.25 7\n\n\n",
        "209;155.5;100;63;\r-3; 0; 12.25; 7\r;;;\r",
        "209, 155.5, 100, 63\n-3\t0\t12.25\t7\n",
        "\ufeff2.09e+02,1.555E2,+100,63.\n-3,0,1225e-2,7\n",
        "209,155.5,100,63\n-3,0,12.25,7\n".encode("utf-16"),
        '"x","y","w","h"\n"209","155.5","100","63"\n"-3","0","12.25","7"\n',
        "Flight 12 of 2024\n\n# X Y Width Height\n209 155.5 100 63\n-3 0 12.25 7\n",
        "gauche;haut;largeur;hauteur é\n209;155.5;100;63\n-3;0;12.25;7\n".encode("cp1252"),
        "frame,w,h,x,y,state\n1,100,63,209,155.5,tracking\n2,12.25,7,-3,0,coasting\n",
        ",x,y,w,h\n0,209,155.5,100,63\n1,-3,0,12.25,7\n",
        "x_min,y_min,x_max,y_max\n209,155.5,309,218.5\n-3,0,9.25,7\n",
        "Vol 3, été\nx;y;w;h\n209;155,5;100;63\n-3;0;12,25;7\n",
        "Flug 12.03.2024;;;\nx;y;w;h\n209;155,5;100;63\n-3;0;12,25;7\n",
        "Datum;x;y;w;h\n12.03.2024;209;155,5;100;63\n12.03.2024;-3;0;12,25;7\n",
        "x;y;w;h\n209;155,500;100;63\n-3;0,000;12,250;7\n",
        "x;y;w;h\n209,155.5,100,63;\n-3,0,12.25,7;\n",
        "x;y;w;h\n209;155,5;100;63\n-3,0,12.25,7;\n",
        "cx,cy,w,h\n259,187,100,63\n3.125,3.5,12.25,7\n",
        "209 155.5 309 155.5 309 218.5 209 218.5\n-3 0 9.25 0 9.25 7 -3 7\n",
    ],
)
def test_every_spelling_gives_the_same_boxes(tmp_path, content):
    assert read(tmp_path, content) == BOXES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no numbers"),
        ("1,2,3,4\n\n1,2,3,4\n", "line 2: it is empty"),
        ("x,y,w,h\n1,2,3,4\n1,2,3\n", "line 3: it has 3 numbers and line 2 has 4"),
        ("1,2,,4\n", "line 1: '' is not a number"),
        ("l0,2,3,4\n1,2,3,4\n", "line 1: 'l0' is not a number"),
        ("1,2,3,4\nlost\n", "line 2: 'lost' is not a number"),
        ("1,5;2,5;3,5;4,5\n", "line 1: commas are mixed"),
        ("x;y;w;h\n1.247;2,5;3;4\n", "line 2: it has 2 values under 4 names"),
        ("x;y;w;h\n1,234;200;30;40\n", "line 2: the comma in '1,234' could mark decimals or thousands"),
        ('x;y;w;h;time\n1;2;3;4;0,5\n"-1,234";2;3;4;1,5\n', "line 3: the comma in '-1,234'"),
        ("1,5 2,5 3,5 4,5\n", "line 1: commas are mixed"),
        ("209,5,155,5,100,0,63,5\n", "line 1: its 8 numbers are not the corners"),
        ("time,x,y,pupil\n1,2,3,4\n", "line 2: these 4 numbers are not a box"),
        ("x,y,w,h\n1,5,2,5,3,5,4,5\n", "line 2: it has 8 values under 4 names"),
        ("1,2,3,4,5\n", "line 1: these 5 numbers are not a box"),
        ("frame,x,y,w,h\n1,1,2,3,4\n3,1,2,3,4\n", "line 3: frame 3 follows 1"),
    ],
)
def test_what_is_ambiguous_names_the_file_and_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"boxes.txt.*{message}"):
        read(tmp_path, content)


def test_nan_means_no_box(tmp_path):
    assert read(tmp_path, "NaN,NaN,NaN,NaN\n1,2,nan,4\n1,2,3,4\n") == [[0] * 4, [0] * 4, [1, 2, 3, 4]]


def test_only_polygons_are_rounded_and_halves_go_away_from_zero(tmp_path):
    assert read(tmp_path, "-0.5 2.5 4 2.5 4 9 -0.5 9", round_polygons=True) == [[-1, 3, 5, 7]]
    assert read(tmp_path, "0.5 2.5 4.5 6.5", round_polygons=True) == [[0.5, 2.5, 4.5, 6.5]]


def test_points_are_read_only_on_request(tmp_path):
    assert read(tmp_path, "y,x\n1,2\n", points=True) == [[2, 1]]
    with pytest.raises(InputError, match="2 numbers are not a box"):
        read(tmp_path, "1,2\n")


@pytest.mark.parametrize("content", ["0,1,1\n", "0\r\n1\r\n1\r\n"])
def test_flags_come_in_a_line_or_a_column(tmp_path, content):
    (tmp_path / "flags").write_text(content)
    assert read_numbers(tmp_path / "flags").tolist() == [0, 1, 1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4), min_size=1, max_size=4),
    st.sampled_from([",", ", ", "\t", " ", ";"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["{!r}", "{:.17e}"]),
)
def test_any_numbers_survive_any_form(tmp_path_factory, rows, separator, line_end, form):
    text = "".join(separator.join(map(form.format, row)) + line_end for row in rows)
    np.testing.assert_array_equal(read(tmp_path_factory.mktemp("boxes"), text), rows)


@pytest.mark.parametrize("number", ["inf", "-Infinity", "1e999"])
def test_an_infinite_number_is_not_an_absent_target(tmp_path, number):
    with pytest.raises(InputError, match="line 3: a number is infinite"):
        read(tmp_path, f"x,y,w,h\n1,2,3,4\n1,2,{number},4\n")


def test_rows_with_their_own_frame_numbers_may_have_empty_lines_between_them(tmp_path):
    (path := tmp_path / "gt.txt").write_text(
        "frame,id,bb_left,bb_top,bb_width,bb_height,note\n1,7,2,3,4,5,a\n\n9,7,2,3,4,6,b"
    )
    assert read_table(path, keep=["id"], numbered=True)[1].tolist() == [[1, 7, 2, 3, 4, 5, 0], [9, 7, 2, 3, 4, 6, 0]]
