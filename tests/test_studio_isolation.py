"""What a visitor can reach and learn, and what a malformed request gets."""

import errno
import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from studio_client import Guest, encoded, in_process, until

from app.studio import disk
from app.studio.refusals import for_visitor
from app.studio.workspace import FILE_KEYS, Workspace, inside, plain_name
from pipelines.errors import JostleError
from pipelines.scene import Scene


@pytest.fixture(scope="module")
def studio():
    with in_process() as running:
        yield running


@pytest.fixture
def guest(studio):
    return Guest(studio[0])


@pytest.fixture
def private(tmp_path):
    """A picture of the server's."""
    Image.new("L", (32, 32), 255).save(tmp_path / "private.png")
    return tmp_path / "private.png"


def scenes_naming(name, own):
    return [
        {"background": name, "objects": [{}]},
        {"background": own, "clean_background": name, "objects": [{}]},
        {"background": own, "objects": [{"image": name}]},
        {"background": own, "objects": [{"select": {"mask": name}}]},
        {"background": own, "objects": [{"parts": [{"select": {"mask": name}}]}]},
        {"background": own, "objects": [{}], "in_front": [{"mask": name}]},
    ]


def test_every_key_that_holds_a_path_is_known_to_hold_one():
    schema = Scene.model_json_schema()
    fields = [pair for model in (schema, *schema["$defs"].values()) for pair in model.get("properties", {}).items()]
    assert {key for key, field in fields if '"format": "path"' in json.dumps(field)} == FILE_KEYS


def test_a_scene_can_name_only_its_visitors_files(studio, guest, private):
    other = Guest(studio[0])
    mine, theirs = guest.add_picture(1), other.add_picture(2)
    for name in (theirs, f"../../{other.home}/pictures/{theirs}", str(private), f"{private}x", "..", "nul", ["x"]):
        answers = [guest.post("project/save", scene=scene) for scene in scenes_naming(name, mine)]
        answers.append(guest.post(f"pictures/{mine}/sprite", selections=[{"mask": name}]))
        answers.append(guest.post("jobs/fit", scene=scenes_naming(mine, mine)[0], name="object 1", video=str(name)))
        answers.append(guest.post("tracks/import", names=[str(name)]))
        assert all(answer.status_code == 400 and "not among your" in answer.json()["error"] for answer in answers)
    assert [each.follow(f"pictures/{theirs}/shown").status_code for each in (guest, other)] == [400, 200]


def test_a_project_opens_no_file_of_the_servers_and_does_not_tell_whether_one_exists(guest, private):
    def answers():
        for scene in scenes_naming(str(private), "own.png"):
            with zipfile.ZipFile(file := io.BytesIO(), "w") as project:
                project.writestr("scene.json", json.dumps(scene))
                project.writestr("own.png", encoded(Image.new("L", (32, 32))))
            answer = guest.send("project/open", file.getvalue(), name="a.jostle")
            yield answer.status_code, answer.json()["error"]

    present = list(answers())
    private.unlink()
    assert present == list(answers())
    assert all(status == 400 and error.startswith("a.jostle: ") for status, error in present)


def test_a_link_opens_one_file_and_only_the_token_anything_else(studio, guest):
    (client, runner), other = studio, Guest(studio[0])
    saved = guest.post("project/save", scene={"background": guest.add_picture(), "objects": [{}]}).json()
    job = runner.start(guest.workspace, lambda _: None)
    assert [each.follow(f"downloads/{saved}").status_code for each in (guest, other)] == [200, 400]
    assert [each.get(f"jobs/{job}").status_code for each in (guest, other)] == [200, 400]
    assert [other.post(f"jobs/{job}/{verb}", kind="").status_code for verb in ("cancel", "leave", "agree")] == [400] * 3
    assert guest.follow(f"downloads/{saved}").headers["Referrer-Policy"] == "no-referrer"

    for guess in (guest.home, guest.home + "0" * 8, "0" * 32):
        assert Guest(client, guess).home != guest.home
        assert Guest(client, guess).token != guess, "tokens are not chosen"
        assert client.get(f"mine/jobs/{job}", headers={"X-Visitor": guess}).status_code == 400
    assert not any(guest.token in str(path) for path in disk.root().rglob("*")), "so no traceback can hold it"


def test_a_folder_that_is_named_by_its_token_is_found(studio, guest):
    picture = guest.add_picture()
    guest.workspace.folder.rename(disk.root() / guest.token)
    assert Guest(studio[0], guest.token).get(f"pictures/{picture}").status_code == 200


def test_a_bad_scene_is_refused_in_words_without_the_servers_folders(guest):
    answer = guest.post("jobs/render", scene={"background": guest.add_picture(), "objects": [{"material": "jely"}]})
    assert "did you mean 'jelly'" in answer.json()["error"]
    answer = guest.send("project/open", b"no zip", name="a.jostle")
    assert answer.json()["error"].startswith("a.jostle: not a Jostle project")


def test_a_stranger_is_told_of_no_folder(monkeypatch):
    monkeypatch.setenv("JOSTLE_PUBLIC", "1")
    for folder in ("/srv/models/hub/", "C:\\Users\\me\\", f"{Path.home()}/.cache/", f"{disk.root()}/a1/pictures/"):
        assert for_visitor(f"it is damaged; delete '{folder}sam'") == "it is damaged; delete 'sam'"
    for text in ("facebook/sam2.1 at http://127.0.0.1:8080/v1/", "it ends in /v1", "1/2/3 m/s and/or kg/m³"):
        assert for_visitor(text) == text


def test_no_malformed_request_is_a_fault_of_the_servers(studio, guest):
    picture, long = guest.add_picture(), "語" * 110
    names = ["scene", "view", "selections", "points", "names", "kind", "size", "take", "target", "blur", "prompt"]
    names += ["seed", "name", "video", "speed", "subject", "overrides", "frame", "token"]
    values = ["NaN", "[]", "null", "1" * 400, '"\\ud800"', json.dumps(long), '{"\\ud800": 1}', "[" * 300 + "]" * 300]
    values += ['{"background": ' + "[" * 300 + "]" * 300 + "}", f'{{"background": "{picture}", "frames": NaN}}']
    bodies = ["{" + ",".join(f'"{name}": {value}' for name in names) + "}" for value in values]
    bodies += ["[" * 100_000, "[]", "\xff", ""]
    paths = [path[6:] for path, verbs in studio[0].app.openapi()["paths"].items() if "post" in verbs and "mine" in path]
    assert len(paths) > 25
    for path in paths:
        takes_a_body = path.endswith(("sprite", "crossed"))
        for body in bodies:
            address = re.sub(r"\{\w+\}", picture if takes_a_body else long, path)
            answer = guest.send(address, body.encode("latin-1", "backslashreplace"), "application/json")
            if (path.endswith("crossed"), answer.status_code) != (True, 200):  # It is given no points.
                assert 400 <= answer.status_code < 500, (path, body[:60])
                assert len(answer.json()["error"]) < 1000


def test_a_body_that_is_too_large_is_refused_whether_or_not_it_says_its_size(guest, monkeypatch):
    monkeypatch.setenv("JOSTLE_MAX_UPLOAD_MB", "20")
    megabyte = b" " * 1_000_000
    assert guest.send("imports", megabyte * 17, name="a.mp4").status_code == 200
    answers = [guest.send("imports", body, name="b.mp4") for body in (megabyte * 21, iter([megabyte] * 21))]
    answers.append(guest.send("project/save", megabyte * 17, "application/json"))
    assert [(each.status_code, "larger than" in each.json()["error"]) for each in answers] == [(413, True)] * 3
    assert [file.name for file in guest.workspace.folder.rglob("*.*")] == ["a.mp4"]


@given(st.text() | st.text("𠀀語.", min_size=60) | st.sampled_from(["CON", "nul.png"]))
def test_any_uploads_name_becomes_one_that_can_be_asked_for(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("names")
    for kept in (plain_name(name), f"{'0' * 16}-{plain_name(name)}"):
        (folder / kept).touch()
        assert inside(folder, kept) == folder / kept


def test_a_full_disk_and_a_failed_download_are_named_and_leave_nothing_behind(studio, guest, monkeypatch):
    def full(file, content):
        file.touch()
        raise OSError(errno.ENOSPC, "No space left on device", str(file))

    def offline(_):
        raise JostleError("could not download the model")

    picture = guest.add_picture()
    before = set(guest.workspace.folder.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        patch.setattr("shutil.copyfile", lambda _, target: full(target, b""))
        patch.setattr(zipfile.ZipFile, "writestr", lambda archive, *_, **__: full(Path(archive.filename), b""))
        patch.setattr("app.studio.pictures.prepare", offline)
        answers = [guest.send("pictures", encoded(Image.new("L", (32, 32))), name="b.png")]
        answers.append(guest.post("project/save", scene={"background": picture, "objects": [{}]}))
        assert [(each.status_code, "disk is full" in each.json()["error"]) for each in answers] == [(507, True)] * 2
        workspace = guest.workspace
        job = studio[1].start(workspace, lambda _: workspace.write(workspace.imports / "a", b""))
        assert "disk is full" in until(lambda: guest.get(f"jobs/{job}").json().get("error"))
        answer = guest.post(f"pictures/{picture}/study")
        assert (answer.status_code, answer.json()["error"]) == (503, "could not download the model")
    assert set(Workspace.of(guest.token).folder.rglob("*")) == before
    assert guest.post("project/save", scene={"background": picture, "objects": [{}]}).status_code == 200
