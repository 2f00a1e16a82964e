"""A stock Firefox, driven by WebDriver BiDi. Playwright needs a build of its own."""

import asyncio
import json
import subprocess
import time
from contextlib import ExitStack, contextmanager

import aiohttp

OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
ENTER = "\ue006"
PATIENCE = 90


@contextmanager
def started(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = program, "--headless", "--no-remote", "--remote-debugging-port=0", "--profile"
    with ExitStack() as stack:
        log = stack.enter_context((profile / "log").open("w"))
        process = stack.enter_context(subprocess.Popen([*command, profile], stdout=log, stderr=log))
        stack.callback(process.terminate)
        address, deadline = profile / "WebDriverBiDiServer.json", time.monotonic() + PATIENCE
        while not (address.exists() and address.read_text()):
            assert process.poll() is None, (profile / "log").read_text()
            assert time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.05)
        run = stack.enter_context(asyncio.Runner()).run
        session, socket = run(_connect(json.loads(address.read_text())["ws_port"]))
        stack.callback(lambda: run(session.close()))
        yield Firefox(run, socket)


async def _connect(port):
    session = aiohttp.ClientSession()
    return session, await session.ws_connect(f"ws://127.0.0.1:{port}/session", max_msg_size=0)


class Firefox:
    """One tab. `incidents` collects the errors and messages of its pages."""

    def __init__(self, run, socket):
        self._run, self._socket, self.incidents = run, socket, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = {"context": self._send("browsingContext.create", type="tab")["context"]}

    def open(self, path, width):
        size = {"width": width, "height": 700}
        self._send("browsingContext.setViewport", viewport=size, **self._tab)
        self._send("browsingContext.navigate", url=path.as_uri(), wait="complete", **self._tab)
        deadline = time.monotonic() + PATIENCE
        while not self.texts("section h2"):  # A large page is unpacked after it has loaded.
            assert not self.incidents
            assert time.monotonic() < deadline, "the page's script drew nothing"

    def evaluate(self, expression):
        source = f"JSON.stringify({expression})"
        answer = self._send(
            "script.evaluate", expression=source, target=self._tab, awaitPromise=False
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def texts(self, selector):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map((each) => each.textContent)")

    def click(self, selector):
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"{found}.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": int(box["x"]) + 5, "y": int(box["y"]) + 5}
        self._act(
            "pointer", [move, *({"type": f"pointer{x}", "button": 0} for x in ("Down", "Up"))]
        )

    def type(self, text):
        self._act("key", [{"type": f"key{x}", "value": c} for c in text for x in ("Down", "Up")])

    def print(self):
        self._send("browsingContext.print", **self._tab)

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", actions=[source], **self._tab)

    def _send(self, method, **params):
        self._run(self._socket.send_json({"id": 1, "method": method, "params": params}))
        while (message := self._run(self._socket.receive_json(timeout=PATIENCE)))[
            "type"
        ] == "event":
            self.incidents.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
