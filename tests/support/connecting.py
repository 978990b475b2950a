"""Connecting to a WebSocket endpoint with no engine."""

import json
from contextlib import asynccontextmanager

import pytest

from captionbench.harness.errors import EndpointError
from tests.support.hosted import Viewer, started
from tests.support.stand_ins import endpoint_of


def results(text, final=True):
    channel = {"alternatives": [{"transcript": text}]}
    return json.dumps({"type": "Results", "is_final": final, "channel": channel})


@asynccontextmanager
async def connected(url, name="deepgram", viewer=None, **options):
    endpoint, viewer = endpoint_of(name, url, **options), viewer or Viewer()
    async with started(endpoint):
        connection = await endpoint.connect(viewer)
        try:
            yield connection, viewer
        finally:
            connection.abort()


async def refusal(url, name="deepgram", **options):
    with pytest.raises(EndpointError) as raised:
        async with connected(url, name, **options):
            pass
    return raised.value
