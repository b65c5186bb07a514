"""An agent whose live view takes changes, and the requests that its page would make."""

import contextlib
import http.client
import json

from tests.support.agents import toml
from tests.support.programs import eventually, free_port

TOKEN = "0123456789abcdef0123"


def line(name, x, table="lines"):
    return f'[[{table}]]\nname = "{name}"\npoints = [[{x}, 0.9], [{x}, 0.1]]\n'


def drawn(name, x):
    return {"name": name, "points": [[x, 0.9], [x, 0.1]]}


class LiveView:
    def __init__(self, folder):
        self.port, self.token_file = free_port(), folder / "token"
        self.token_file.write_text(TOKEN)
        self.keys = {"enabled": True, "port": self.port, "token_file": str(self.token_file), "allow_changes": True}
        self.table = toml(live_view=self.keys) + "\n"

    def url(self, token=TOKEN):
        return f"http://owner:{token}@127.0.0.1:{self.port}/"

    def request(self, method, path, body=None, **headers):
        """A header given as None is left out."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content_Type": "application/json"} | headers
        headers = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def get(self, path):
        status, text = self.request("GET", path)
        assert status == 200, text
        return json.loads(text)

    def wait(self):
        def answers():
            with contextlib.suppress(ConnectionError):
                return self.get("/overview")["status"].get("camera") == "ok"

        eventually(answers)

    def change(self, action, query="", **shapes):
        revision = self.get(f"/setup{query}")["revision"]
        return self.request("POST", f"/shapes{query}", {"action": action, "revision": revision, "shapes": shapes})

    def save(self, query="", **shapes):
        assert self.change("save", query, **shapes) == (200, "{}")

    def lines(self, query=""):
        return {each["name"]: each["points"][0][0] for each in self.get(f"/setup{query}")["lines"]}
