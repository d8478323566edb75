"""The studio shows a 3D object in the portrait that its selections refer to."""

import io
from contextlib import closing

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image
from splat_files import columns, sphere, write_ply

from app.studio.api import make_api
from app.studio.gallery import Gallery
from app.studio.jobs import Runner
from pipelines.media import read_picture
from pipelines.scene.document import Orientation


def test_an_uploaded_object_is_shown_as_its_orientation_says(tmp_path):
    points, normals, spacing = sphere(4000)
    colours = np.where(points[:, :1] < 0, (0.9, 0.1, 0.1), (0.1, 0.1, 0.9))
    file = write_ply(tmp_path / "ball.ply", columns(points, normals, spacing, colours))
    with closing(Gallery([])) as gallery, closing(Runner()) as runner:
        client = TestClient(make_api(gallery, runner))
        pictures = f"/visitors/{client.post('/visit', json={'token': ''}).json()['token']}/pictures"
        name = client.post(f"{pictures}?name=ball.ply", content=file.read_bytes()).json()
        front, turned, bad = (
            client.get(f"{pictures}/{name}/shown", params=query)
            for query in ({}, {"orientation": '{"yaw": 90}'}, {"orientation": '{"up": "w"}'})
        )
    for answer, orientation in ((front, None), (turned, Orientation(yaw=90))):
        assert np.array_equal(Image.open(io.BytesIO(answer.content)), read_picture(file, orientation))
    assert front.content != turned.content
    assert "unknown direction 'w'" in bad.json()["error"]
