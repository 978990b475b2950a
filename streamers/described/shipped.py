"""The descriptions that come with captionbench, each named like any other endpoint."""

from pathlib import Path

from captionbench.harness.endpoint import Endpoint, EndpointSpec
from captionbench.streamers.described.description import read_description
from captionbench.streamers.described.endpoint import described_endpoint

FOLDER = Path(__file__).with_name("files")


def create(spec: EndpointSpec) -> Endpoint:
    description = read_description(FOLDER / f"{spec.name}.toml")
    return described_endpoint(spec, description, spec.label, spec.target)
