"""Starts `ruki serve` with SmolLM2, a small archive and a tool that asks before it runs."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

CONFIG = """
[tools.water_plants]
command = "echo"
args = ["The plants have been watered."]
description = "Waters the plants."
examples = { "Water the garden." = {} }
"""
CARD = "# Nikolai Gumilev\n\nBorn in 1886. Poet.\nHeight: 176 cm.\n"
MARKUP = '<img src="/leak"> ![a](/leak) <a href="/leak">b</a> <script>document.title = "run"</script>\n'


@dataclass(frozen=True)
class Server:
    page: str
    url: str
    token: str


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("serve")
    (folder / "kb").mkdir()
    for name, text in {"config.toml": CONFIG, "kb/gumilev.md": CARD, "kb/markup.txt": MARKUP}.items():
        (folder / name).write_text(text)
    ruki = os.environ["RUKI_RELEASE_BINARY"]
    line = [ruki, "--config", "config.toml", "serve", "--model", "smollm2", "--offline", "--port", "0"]
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        page = process.stdout.readline().strip()
        yield Server(page, *page.split("/?token="))
        process.terminate()
    subprocess.run([ruki, "forget", "--kb", folder / "kb"], check=True)
