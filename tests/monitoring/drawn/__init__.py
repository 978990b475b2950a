"""Dashboards drawn in Chromium by Grafana's own npm packages, from a real Prometheus."""

import json
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import yaml

HERE = Path(__file__).parent
_PAGE = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="page.css">
<div id="board" style="margin: 16px; height: 90vh; display: flex; flex-direction: column"></div>
<script src="page.js"></script>"""


def bundle(modules, folder):
    command = [modules / ".bin/esbuild", HERE / "page.jsx", f"--outdir={folder}", "--bundle"]
    flags = [
        "--jsx=automatic",
        "--minify",
        "--external:monaco-editor",
        "--log-level=error",
        "--define:global=window",
    ]
    subprocess.run([*command, *flags], check=True, env=os.environ | {"NODE_PATH": str(modules)})
    (folder / "index.html").write_text(_PAGE, encoding="utf-8")


def draw(browser, modules, stack, port, name, span):
    """Gives the page. Its own files come from disk, and its queries go to Prometheus's port."""
    board = json.loads((stack / f"grafana/dashboards/{name}.json").read_bytes())
    provisioned = stack / "grafana/provisioning/datasources/prometheus.yml"
    (source,) = yaml.safe_load(provisioned.read_bytes())["datasources"]

    def from_disk(route):
        path = route.request.url.partition("/drawn/")[2]
        if "/icons/" in path:
            route.fulfill(path=modules / "@grafana/ui/dist" / path.replace("build/", ""))
        elif "/fonts/" in path:
            weight = 500 if "Medium" in path else 400
            route.fulfill(
                path=modules / f"@fontsource/inter/files/inter-latin-{weight}-normal.woff2"
            )
        else:
            route.fulfill(path=stack / "page" / path)

    rows = max(panel["gridPos"]["y"] + panel["gridPos"]["h"] for panel in board["panels"])
    page = browser.new_page(viewport={"width": 1500, "height": rows * 38 + 120})
    page.on("pageerror", lambda error: print(name, error.stack))
    page.set_default_timeout(120_000)
    page.route("**/drawn/**", from_disk)
    page.goto(f"http://127.0.0.1:{port}/drawn/index.html")
    start, end = (datetime.fromtimestamp(at, UTC).isoformat() for at in span)
    page.evaluate("given => draw(...given)", [board, source, {"from": start, "to": end}])
    page.wait_for_function(f"Object.keys(drawn).length === {len(board['panels'])}")
    page.wait_for_load_state("networkidle")
    return page, board
