import asyncio
from contextlib import AsyncExitStack

import captionbench
from tests.support.hosted import play, silence, started
from tests.support.http_stand_in import Answer, answering
from tests.support.stand_ins import STAND_INS, endpoint_of, standing_in

KEY = "k3y-that-must-stay-out"


async def test_every_protocol_is_scored_in_one_run_that_keeps_no_secret(
    clip, tmp_path, monkeypatch
):
    monkeypatch.setenv("MINE", KEY)
    async with AsyncExitStack() as servers:
        url, _ = servers.enter_context(answering(Answer({"text": clip.reference.text})))
        urls = {"openai": url}
        for name, kind in STAND_INS.items():
            urls[name], _ = await servers.enter_async_context(
                standing_in(kind, clip.reference.words)
            )
            # A stand-in imports its vendor's SDK at first use, which would hold up all the others.
            async with started(endpoint := endpoint_of(name, urls[name], key_env="MINE")):
                await play(endpoint, silence(0.3), 2400)
        urls["deepgram"] += f"?token={KEY}-too"
        result = await asyncio.to_thread(
            captionbench.run,
            data=["demo"],
            clip=[clip.reference.id],
            endpoint=[f"{name}:{url}" for name, url in urls.items()],
            option={"key_env": "MINE", "connect_timeout": "60s", "close_timeout": "60s"},
            keep_messages=True,
            out=tmp_path / "run",
        )
    rows = {row["endpoint"]: row for row in result.summary["results"] if row["subset"] is None}
    outcomes = {
        name: (row["streams"]["failed"], row["accuracy"]["wer"]) for name, row in rows.items()
    }
    assert outcomes == dict.fromkeys(urls, (0, 0))
    assert (rows["soniox"]["route"], rows["openai"]["route"]) == ("live", "segmented")
    # The stand-ins show a word once they have heard it, so none can be early or taken back.
    assert all(row["latency_ms"]["first"]["mean"] >= 0 for row in rows.values())
    assert all(row["stability"]["erasure"] == 0 for row in rows.values())
    files = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert [path.name for path in files if KEY.encode() in path.read_bytes()] == []
