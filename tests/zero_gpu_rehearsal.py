"""The Space's rehearsal on ZeroGPU: the real `spaces` package, a scheduler on loopback, and tiny random models.

There is no GPU, so the model that samples is on the CPU, and the forked process skips CUDA's start.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from skimage import data, io
from space_rehearsal import build, cut_off, running
from test_motion_backbones import tiny_svd, tiny_wan

LAUNCHER = """
import runpy, spaces, torch
from dataclasses import replace
from pipelines.motion import backbone, wan

emulated = [backbone.load_weights(backbone.MODELS[name]) for name in ("wan", "svd")]
assert all(part.device.type == "cuda" for model in emulated for part in model._use.places)
backbone.unload()
backbone.MODELS["wan"] = replace(backbone.MODELS["wan"], sizes=((64, 64),), frames=range(5, 6), steps=3, seeds=1)
wan.best_device = lambda: torch.device("cpu")
spaces.zero.torch.init = spaces.zero.torch.move = lambda *_, **__: None
runpy.run_path("app.py", run_name="__main__")
"""


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        address = urlsplit(self.path)
        self.server.calls.append((address.path, query := dict(parse_qsl(address.query))))
        spent = query.get("token") == "spent"
        granted = {"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "allowed"}
        self.send_response(429 if spent else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"left": 3, "wait": 600} if spent else granted).encode())


def render(proxy, folder, token, **keys):
    scene = {"background": "cup.png", "frames": 4, "objects": [{"select": {"box": [40, 0, 105, 80]}}], **keys}
    (folder / "scene.json").write_text(json.dumps(scene))
    client = Client(f"http://{proxy}", headers={"X-IP-Token": token}, download_files=folder / "results", verbose=False)
    files = client.predict(handle_file(folder / "scene.json"), [handle_file(folder / "cup.png")], api_name="/render")
    return json.loads(Path(files[3]).read_bytes())


if __name__ == "__main__":
    cut_off()
    build(folder := Path(sys.argv[1]).resolve())
    tiny_wan().save_pretrained(folder / "wan")
    tiny_svd().save_pretrained(folder / "svd")
    for file in folder.glob("[ws]*/*/*.safetensors"):
        file.chmod(0o644)
    io.imsave(folder / "cup.png", data.coffee()[::4, ::4])
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as scheduler:
        scheduler.calls = calls = []
        threading.Thread(target=scheduler.serve_forever, daemon=True).start()
        variables = {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
            "JOSTLE_ALLOW_BACKBONES": "wan",
            "JOSTLE_WAN": str(folder / "wan"),
            "JOSTLE_SVD": str(folder / "svd"),
        }
        with running(folder, ["-c", LAUNCHER], **variables) as (proxy, _):
            assert render(proxy, folder, "any")["device"] == "cpu"
            assert render(proxy, folder, "any", engine="intragen", prompt="pool")["device"] == "cpu"
            assert [path for path, _ in calls] == ["/startup-report"]
            for visitor in ("first", "second"):
                assert render(proxy, folder, visitor, engine="motion")["details"]["backbone"] == "wan"
            with pytest.raises(AppError, match="exceeded your ZeroGPU quota"):
                render(proxy, folder, "spent", engine="motion")
    payers = [query["token"] for path, query in calls if path == "/schedule"]
    assert payers == ["first", "first", "second", "second", "spent"], payers
    print("The rehearsal passed.")
