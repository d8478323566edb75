"""A Hugging Face Space, acted out on this computer. docs/hosting.md says how to run it, and what it shows."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import psutil
from huggingface_hub import metadata_load, try_to_load_from_cache
from huggingface_hub.utils import filter_repo_objects
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).resolve().parents[1]
HOST, HUB, PORT, NOBODY = "owner-jostle.hf.space", "hub.test", 7860, 65534
VARIABLES = {
    "SYSTEM": "spaces",
    "SPACE_ID": "owner/jostle",
    "SPACE_HOST": HOST,
    "CPU_CORES": "2",
    "GRADIO_SERVER_NAME": "0.0.0.0",
    "GRADIO_SSR_MODE": "true",
    "PYTHONUNBUFFERED": "1",
}
# The Hub's side of iframe-resizer: the frame does not scroll, and is as tall as the page inside asks for.
FRAME = f"""<body style="margin: 0"><div style="height: 50px; background: #ddd">owner/jostle</div>
<iframe src="http://{HOST}/" scrolling="no" style="display: block; border: 0; width: 100%"></iframe>
<script>
  const frame = document.querySelector("iframe");
  const tell = (text) => frame.contentWindow.postMessage("[iFrameSizer]" + text, "*");
  const start = setInterval(() => tell("f:8:false:false:32:true:true:null:taggedElement:null:null:0"), 200);
  addEventListener("message", ({{ data }}) => {{
    const [, height, , kind] = String(data).split(":");
    if (kind) clearInterval(start);
    if (kind === "size") frame.style.height = height + "px";
    const page = {{ scrollTop: scrollY, clientHeight: innerHeight, offsetTop: frame.offsetTop }};
    if (kind === "pageInfo") tell("pageInfo:" + JSON.stringify(page));
  }});
</script>"""


def uploaded(names):
    """Those of the names that the documented command sends."""
    page = (CHECKOUT / "docs" / "hosting.md").read_text(encoding="utf-8")
    words = list(pairwise(shlex.split(re.search(r"^hf upload .*", page, re.MULTILINE)[0])))
    allow, ignore = ([value for key, value in words if key == option] for option in ("--include", "--exclude"))
    return list(filter_repo_objects(names, allow_patterns=allow, ignore_patterns=ignore))


def cut_off():
    assert not any(state.isup for state in psutil.net_if_stats().values()), "run it under unshare --net"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def build(folder):
    """Everything belongs to root, but for the user's home. The environment links to only the required packages."""
    for name in uploaded(file.relative_to(CHECKOUT).as_posix() for file in CHECKOUT.rglob("*") if file.is_file()):
        (folder / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(CHECKOUT / name, folder / "app" / name)
    for repository, names in map(str.split, metadata_load(CHECKOUT / "README.md")["preload_from_hub"]):
        for stored in (Path(try_to_load_from_cache(repository, name)) for name in names.split(",")):
            copy = folder / "home/.cache/huggingface/hub" / stored.relative_to(stored.parents[3])
            for part in (copy.parent, copy.parents[2] / "refs"):
                part.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(stored, copy)
            (copy.parents[2] / "refs/main").write_text(copy.parent.name)
    for own in ("home", "home/.cache"):
        os.chown(folder / own, NOBODY, NOBODY)
    python = shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath)  # One that any user may run.
    subprocess.run([python, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    packages = next(folder.glob("venv/lib/*/site-packages"))
    for package in installed([*(CHECKOUT / "requirements.txt").read_text().splitlines(), "spaces"]):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            with suppress(FileExistsError):
                (packages / top).symlink_to(package.locate_file(top))


def installed(requirements):
    """The packages that these lines need, however indirectly."""
    waiting, seen = list(map(Requirement, requirements)), set()
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (wanted.name, extra) not in seen:
                seen.add((wanted.name, extra))
                yield (package := distribution(wanted.name))
                needs = map(Requirement, package.requires or ())
                waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        if self.headers["Host"] == HUB:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + FRAME.encode())
            return
        server, body = HTTPConnection("127.0.0.1", PORT), self.rfile.read(int(self.headers["Content-Length"] or 0))
        server.request(self.command, self.path, body, {**self.headers, "X-Forwarded-Host": self.headers["Host"]})
        with server.getresponse() as answer, suppress(ConnectionError, IncompleteRead):
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while chunk := answer.read1():
                self.wfile.write(chunk)

    do_GET = do_POST = relay  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def running(folder, arguments=("app.py",), **variables):
    """Yields the proxy's address and the studio's process."""
    settings = VARIABLES | {"HOME": str(folder / "home"), "PATH": os.defpath} | variables
    as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": settings, "cwd": folder / "app"}
    with (
        psutil.Popen(
            [folder / "venv/bin/python", *arguments], stdout=subprocess.PIPE, text=True, **as_nobody
        ) as studio,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        try:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            assert any(line.startswith("Jostle is at") for line in studio.stdout)
            yield f"127.0.0.1:{proxy.server_port}", studio
        finally:
            proxy.shutdown()
            for process in (*studio.children(), studio):  # As when a container stops.
                process.kill()


def visit(proxy, folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        rules = f"--host-resolver-rules=MAP {HOST} {proxy}, MAP {HUB} {proxy}, MAP * ~NOTFOUND"
        secure = f"--unsafely-treat-insecure-origin-as-secure=http://{HOST},http://{HUB}"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[rules, secure])
        page, faults = browser.new_page(viewport={"width": 1280, "height": 770}), []
        page.set_default_timeout(240_000)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("response", lambda answer: answer.status >= 400 and faults.append(answer.url))
        page.goto(f"http://{HUB}/")
        frame = page.frame_locator("iframe")
        frame.get_by_role("button", name=re.compile("^Jelly")).click(timeout=60_000)
        frame.get_by_role("button", name="Render", exact=True).click()
        send = frame.get_by_role("button", name="Send to Compare", exact=True)
        send.wait_for()
        page.screenshot(path=folder / "studio.png")
        assert page.locator("iframe").bounding_box()["height"] == 720
        send.click()
        frame.locator("#compare-players video").first.wait_for(state="attached")
        frame.locator("#compare-slices .plotly").wait_for()
        page.screenshot(path=folder / "compare.png")
        page.mouse.move(640, 400)
        page.mouse.wheel(0, 2000)
        page.wait_for_timeout(1000)
        page.screenshot(path=folder / "compare-scrolled.png")
        assert frame.get_by_text("Options", exact=True).last.bounding_box()["y"] < 770
        assert not faults, faults


def call(proxy, folder):
    from gradio_client import Client, handle_file
    from skimage import data, io

    client = Client(f"http://{proxy}", headers={"Host": HOST}, download_files=folder / "results", verbose=False)
    io.imsave(thing := folder / "a cup.png", data.coffee()[::2, ::2])
    io.imsave(photo := folder / "photo.png", data.rocket()[::2, ::2])
    *_, project = client.predict(handle_file(thing), handle_file(photo), "it wobbles", api_name="/compose")
    video, _, tracks, report = client.predict(handle_file(project), api_name="/render")
    print(json.loads(Path(report).read_bytes())["still"]["notes"])
    print(client.predict(handle_file(tracks), handle_file(video), api_name="/score")["mtem_percent"])
    print(client.predict(handle_file(tracks), "pool", api_name="/generate"))


def watch_memory(studio, peaks):
    with suppress(psutil.Error):
        while True:
            with suppress(psutil.ZombieProcess):
                peaks.append(sum(each.memory_info().rss for each in (studio, *studio.children())))
            time.sleep(0.25)


if __name__ == "__main__":
    cut_off()
    folder, peaks = Path(sys.argv[1]).resolve(), []
    build(folder)
    with running(folder) as (proxy, studio):
        threading.Thread(target=watch_memory, args=(studio, peaks), daemon=True).start()
        visit(proxy, folder)
        call(proxy, folder)
    print(f"The rehearsal passed. The studio and its worker took at most {max(peaks) / 1e9:.1f} GB.")
