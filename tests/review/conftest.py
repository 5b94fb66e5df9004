import pytest

from moetrack.runtime.review.setup import Setup
from support.videos import numbered_picture, write_video


@pytest.fixture(scope="session")
def setup(tmp_path_factory):
    path = tmp_path_factory.mktemp("flight") / "flight.mp4"
    return Setup({"rgb": write_video(path, [numbered_picture(number) for number in range(20)], g="6")})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vol 1.review"
