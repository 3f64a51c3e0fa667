import pytest

from boxes.box_images import Boxes, archive, small_system
from network.conftest import certificate, net, web  # noqa: F401


@pytest.fixture(scope="session")
def small_image(tools):
    small_system(tools / "small")
    return archive(tools / "small")


@pytest.fixture
def boxes(box, small_image):
    boxes = Boxes(box)
    try:
        boxes.add_image(small_image, "localhost/small", "WORKDIR=/app", "ENV=FROM_IMAGE=yes")
        yield boxes
    finally:
        box.close()
        boxes.end_podmans_process()
