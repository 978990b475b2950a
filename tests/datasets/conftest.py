import numpy as np
import pytest

from captionbench.harness.audio import MemoryAudio
from captionbench.harness.machine.audio_files import write_wav
from tests.support.files import jsonl


class Folder:
    """Builds a dataset on disk."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def jsonl(self, name, *rows):
        return jsonl(self.path / name, *rows)

    def wav(self, name, seconds=1.0):
        """A ramp from 0 to 0.5, so that a sample says where it lay."""
        path = self.write(name, b"")
        ramp = np.linspace(0, 0.5, round(seconds * 8000), endpoint=False, dtype=np.float32)
        with path.open("wb") as file:
            write_wav(MemoryAudio(ramp, 8000), file)
        return path


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "set")
