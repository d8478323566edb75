"""The studio shows a 3D object in the portrait that its selections refer to."""

import io

import numpy as np
from PIL import Image
from splat_files import columns, sphere, write_ply
from studio_client import Guest, in_process

from pipelines.media import read_picture
from pipelines.scene.document import Orientation


def test_an_uploaded_object_is_shown_as_its_orientation_says(tmp_path):
    points, normals, spacing = sphere(4000)
    colours = np.where(points[:, :1] < 0, (0.9, 0.1, 0.1), (0.1, 0.1, 0.9))
    file = write_ply(tmp_path / "ball.ply", columns(points, normals, spacing, colours))
    with in_process() as (client, _):
        guest = Guest(client)
        name = guest.send("pictures", file.read_bytes(), name="ball.ply").json()
        assert guest.send("pictures", b"ply", name="cut.ply").json()["error"].startswith("cut.ply: ")
        front, turned, bad = (
            guest.follow(f"pictures/{name}/shown", **query)
            for query in ({}, {"orientation": '{"yaw": 90}'}, {"orientation": '{"up": "w"}'})
        )
    for answer, orientation in ((front, None), (turned, Orientation(yaw=90))):
        assert np.array_equal(Image.open(io.BytesIO(answer.content)), read_picture(file, orientation))
    assert front.content != turned.content
    assert "unknown direction 'w'" in bad.json()["error"]
