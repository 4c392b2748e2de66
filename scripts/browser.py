"""Debian's Chromium, headless and with no network, driven through its DevTools pipe."""

from __future__ import annotations

import base64
import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PATIENCE = 60

# Chromium takes its pipe on descriptors 3 and 4. Its sandbox refuses to run as root.
COMMAND = (
    'exec unshare --net chromium --headless --no-sandbox --remote-debugging-pipe "$@"'
    " 3<&0 4>&1 >/dev/null 2>&1"
)


class Browser:
    def __init__(self, commands: int, replies: int) -> None:
        self._commands = commands
        self._replies = replies
        self._unread = b""
        self._session: dict[str, str] = {}
        self.events: list[Any] = []
        """What the tab has reported since it opened its page."""

        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _read(self) -> Any:
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._replies], [], [], PATIENCE)
            if not ready or not (more := os.read(self._replies, 1 << 20)):
                raise RuntimeError("chromium is missing, has ended or does not answer")
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **parameters: Any) -> Any:
        request = {"id": 1, "method": method, "params": parameters, **self._session}
        with open(self._commands, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self._read()):
            self.events.append(reply)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def open(self, url: str, width: int = 1100, height: int = 900, scheme: str = "light") -> None:
        """Load a page, and wait until it is painted."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self._read())
        self.evaluate("new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))")

    def evaluate(self, script: str) -> Any:
        done = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in done:
            raise RuntimeError(done["exceptionDetails"])
        return done["result"].get("value")

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def open_browser() -> Iterator[Browser]:
    with ExitStack() as cleanup:
        profile = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        # It ends when its pipe closes.
        command = ["sh", "-c", COMMAND, "sh", f"--user-data-dir={profile}", "--hide-scrollbars"]
        child = cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert child.stdin and child.stdout
        yield Browser(child.stdin.fileno(), child.stdout.fileno())
