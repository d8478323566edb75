"""A hosted model on loopback whose judgement is scripted, for the studio's tests."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MARKUP = "<img src=x onerror=alert(1)>"
PLAN = {
    "seen": "",
    "interaction": f"The ball falls. {MARKUP}",
    "reasons": dict.fromkeys(("complexity", "materials", "shape", "environment"), MARKUP),
    "method": "motion",
    "action": "drop",
    "subject": {"proposal": 1, "name": "ball", "material": "rigid", "size_m": 0.1, "parts": []},
    "target": None,
    "support": None,
    "water": False,
    "view": 0,
    "width_m": 0.5,
    "rows": [{"height": 1, "columns": [{"width": 1, "caption": MARKUP}, {"width": 1, "caption": "right"}]}],
    "placement": "",
    "region": 0,
}


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        for_still = "best" in request["response_format"]["json_schema"]["schema"]["properties"]
        content = json.dumps({"comparison": "", "best": 1} if for_still else PLAN)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"finish_reason": "stop", "message": {"content": content}}]}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_host():
    """Yields the requests that it has had, and the environment that names it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "JOSTLE_HOSTED_MODEL": "scripted",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "OPENAI_API_KEY": "",
            "no_proxy": "127.0.0.1",
        }
        yield server.requests, settings
        server.shutdown()
