import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines import limits
from pipelines.errors import InputError
from pipelines.media import read_picture, write_png
from pipelines.scene import load_scene, parse_scene
from pipelines.scene.project import open_project, save_project

FORMAT_1 = Path(__file__).parent / "data" / "format-1.jostle"


def zipped(file, background, members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scene.json", json.dumps({"background": background, "objects": [{}]}))
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def by_content(scene):
    return json.dumps(scene.model_dump(), default=lambda file: read_picture(file).tolist())


def test_a_project_gives_back_its_scene_and_tells_nothing_of_its_folders(tmp_path):
    names = ["private/a.png", "other/A.png", "scene.json", "nul.png", "été 1.final.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_png(tmp_path / name, np.full((2, 2), names.index(name), np.uint8))
    parts = [{"select": {"mask": names[3]}, "material": {"preset": "clay", "strength": 0}}]
    data = {"background": names[0], "clean_background": names[1], "in_front": [{"mask": names[4]}]}
    scene = parse_scene(data | {"objects": [{"image": names[2], "parts": parts}, {"image": names[2]}]}, folder=tmp_path)
    save_project(scene, tmp_path / "one.jostle")
    opened = open_project(tmp_path / "one.jostle", tmp_path / "opened")

    assert by_content(opened) == by_content(scene)
    assert {file.parent for file in opened.files} == {tmp_path / "opened"}
    assert load_scene(tmp_path / "opened" / "scene.json") == opened
    with zipfile.ZipFile(tmp_path / "one.jostle") as archive:
        assert len(archive.namelist()) == 6
        assert b"/" not in archive.read("scene.json")
    save_project(opened, tmp_path / "two.jostle")
    assert (tmp_path / "two.jostle").read_bytes() == (tmp_path / "one.jostle").read_bytes()


def test_opening_replaces_nothing_and_a_zipped_folder_opens_too(tmp_path):
    first = open_project(FORMAT_1, tmp_path / "mine")
    rezipped = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "mine")
    first.background.write_text("edited")
    second = open_project(rezipped, tmp_path / "mine")
    assert first.background.read_text() == "edited"
    assert read_picture(second.background).shape == (48, 64, 3)


@pytest.mark.parametrize("name", ["../mine.png", "{top}/mine.png", "..\\mine.png", "a/../../mine.png", ".."])
def test_names_never_reach_outside(tmp_path, name):
    name = name.format(top=tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    with pytest.raises(InputError, match="not in the project"):
        open_project(zipped(tmp_path / "a.jostle", name, {}), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    scene = open_project(zipped(tmp_path / "a.jostle", name, {name: "packed"}), tmp_path / "out")
    assert (scene.background.parent, scene.background.read_text()) == (tmp_path / "out", "packed")
    assert (tmp_path / "mine.png").read_text() == "mine"
    assert {entry.name for entry in tmp_path.iterdir()} == {"mine.png", "a.jostle", "out"}


def test_too_much_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROJECT_PICTURE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="over 1 MiB"):
        open_project(zipped(tmp_path / "a.jostle", "a.png", {"a.png": bytes(2 << 20)}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROJECT_MEMBERS", 2)
    with pytest.raises(InputError, match="over 2 files"):
        open_project(zipped(tmp_path / "a.jostle", "a.png", {"a.png": "", "b.png": ""}), tmp_path / "out")


@pytest.mark.parametrize("member", ["photos/été.png", "photos/e\u0301te\u0301.png", "Photos\\ÉTÉ.PNG"])
@pytest.mark.parametrize("name", ["photos/été.png", "photos\\e\u0301te\u0301.png"])
@pytest.mark.parametrize("flagged", [True, False])
def test_a_project_zipped_on_any_system_opens(tmp_path, name, member, flagged):
    stand_in = member if flagged else "x" * len(member.encode())
    file = zipped(tmp_path / "a.zip", name, {stand_in: "packed"})
    file.write_bytes(file.read_bytes().replace(stand_in.encode(), member.encode()))
    background = open_project(file, tmp_path / "out").background
    assert (background.name, background.read_text()) == ("été.png", "packed")


def test_a_project_is_known_by_its_content_and_refused_when_cut_short(tmp_path):
    assert load_scene(shutil.copy(FORMAT_1, tmp_path / "a.jostle.zip")).seed == 7
    for end in (600, -1):
        (tmp_path / "a.jostle").write_bytes(FORMAT_1.read_bytes()[:end])
        with pytest.raises(InputError, match=r"a\.jostle: .*cut short"):
            load_scene(tmp_path / "a.jostle")


def test_splats_lose_their_comments(tmp_path):
    scene = load_scene(FORMAT_1.with_stem("format-1-physics"))
    splats = scene.objects[2].image
    plain = splats.read_bytes()
    splats.write_bytes(plain.replace(b"element", b"comment at 48.85 N, 2.35 E\nelement", 1))
    save_project(scene, tmp_path / "a.jostle")
    assert load_scene(tmp_path / "a.jostle").objects[2].image.read_bytes() == plain


@given(place=st.integers(0, FORMAT_1.stat().st_size - 1), flip=st.integers(1, 255))
def test_a_damaged_project_opens_whole_or_not_at_all(tmp_path_factory, place, flip):
    folder = tmp_path_factory.mktemp("damaged")
    content = bytearray(FORMAT_1.read_bytes())
    content[place] ^= flip
    (folder / "a.jostle").write_bytes(content)
    with suppress(InputError):
        open_project(folder / "a.jostle", folder / "out")
    assert len(list(folder.glob("out/*"))) in {0, 4}


def test_a_failed_save_leaves_the_old_project(tmp_path):
    scene = open_project(FORMAT_1, tmp_path)
    file = Path(shutil.copy(FORMAT_1, tmp_path))
    with pytest.raises(InputError, match="replace this input"):
        save_project(scene, scene.background)
    scene.background.unlink()
    with pytest.raises(InputError, match=r"table\.png"):
        save_project(scene, file)
    assert file.read_bytes() == FORMAT_1.read_bytes()
