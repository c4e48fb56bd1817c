import html
import json
import shutil
import subprocess

import pytest


@pytest.fixture
def browse(tmp_path):
    """Add a script to a page, open it offline, and return the JSON that the script leaves."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")

    def run(path, script):
        page = path.read_text("utf-8").rsplit("</body>", 1)
        path.write_text(f"<script>{script}</script></body>".join(page), "utf-8")
        command = [
            *("chromium", "--headless", "--no-sandbox", "--disable-gpu"),
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
            *(f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()),
        ]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
        return json.loads(html.unescape(dom[dom.index("{") : dom.rindex("}") + 1]))

    return run
