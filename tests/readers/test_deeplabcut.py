import numpy as np
import pytest

from seqdis.core import InputError

ONE = """scorer,net,net,net,net,net,net
bodyparts,Snout,Snout,Snout,Butt/Tail,Butt/Tail,Butt/Tail
coords,x,y,likelihood,x,y,likelihood
5,1.5,2,0.99,3,4,0.99
6,5.5,6,0.2,7,8,0.99
"""
TWO = """scorer,n,n,n,n,n,n,n,n,n,n,n,n,n,n,n
individuals,m1,m1,m1,m1,m1,m1,m2,m2,m2,m2,m2,m2,single,single,single
bodyparts,a,a,a,b,b,b,a,a,a,b,b,b,feeder,feeder,feeder
coords,x,y,likelihood,x,y,likelihood,x,y,likelihood,x,y,likelihood,x,y,likelihood
0,1,2,1,3,4,1,5,6,1,7,8,1,9,9,1
1,2,3,1,4,5,1,,,,8,9,1,9,9,1
"""


@pytest.mark.parametrize("content", [ONE, ONE.replace(",", ";").replace(".", ",")])
def test_likelihood_is_a_mask_and_not_a_channel(read_text, content):
    poses = read_text(content)
    assert poses.body_parts == ("Snout", "Butt/Tail")
    assert poses.times.tolist() == [5, 6]
    np.testing.assert_array_equal(poses.values, [[1.5, 2, 3, 4], [np.nan, np.nan, 7, 8]])
    assert not np.isnan(read_text(content, min_likelihood=0.1).values).any()


def test_each_individual_is_a_sequence(read_text, read, tmp_path):
    poses = read_text(TWO, name="day1DLC_net.csv")
    assert poses.ids.tolist() == ["m1", "m2"]
    np.testing.assert_array_equal(poses.arrays()[1], [[5, 6, 7, 8], [np.nan, np.nan, 8, 9]])
    assert "feeder_x" in poses.notices[0]
    read_text(TWO, name="day2DLC_net.csv")
    (meta := tmp_path / "cages.csv").write_text("video,cage\nday2.mp4,B\nday1,A\n")
    both = read(tmp_path, meta=meta, split_by="cage")
    assert both.ids[[0, 3]].tolist() == ["day1DLC_net.csv/m1", "day2DLC_net.csv/m2"]
    assert both.groups.tolist() == ["A", "A", "B", "B"]


def test_align_makes_poses_of_a_plain_table_and_none_keeps_raw_points(read_text):
    plain = "frame,nose.x,nose.y,nose.score,tail.x,tail.y\n0,1,2,.9,3,4\n1,2,3,.8,4,5\n"
    assert read_text(plain).body_parts == ()
    assert read_text(plain, align="nose,tail").body_parts == ("nose", "tail")
    assert read_text(ONE, align="none", channels=["Butt/Tail"]).values.tolist() == [[3, 4], [7, 8]]
    assert read_text(ONE, align="none").body_parts == ()


def test_a_bad_cell_is_named_by_its_row_and_part(read_text):
    with pytest.raises(InputError, match="row 5, column 'Butt/Tail y': 'x8'"):
        read_text(ONE.replace(",8,", ",x8,"))
