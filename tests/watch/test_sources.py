"""What is given to `watch` is checked before anything is read or any folder is made."""

import pytest

import captionbench
from captionbench.api.watching.options import WatchOptions, WatchPlan
from captionbench.cli.watch import FLAGS
from captionbench.harness.errors import InputError
from tests.support.on_air import OnAir

URL = "rtmp://127.0.0.1:9/live/hush-hush"


def test_the_keywords_and_the_flags_have_the_same_names():
    flags = {flag.replace("-", "_") for flag, *_ in FLAGS}
    assert flags == WatchOptions.__annotations__.keys() - {"audio", "report"}


def test_a_label_is_given_or_made_but_never_taken_from_a_url(tmp_path):
    (odd := tmp_path / "take=2 (final).mp4").touch()
    plan = WatchPlan.read([f"{URL}?a=b", URL, f"news={URL}", odd, {"film": odd}], {})
    labels = [each.label for each in plan.channels]
    assert labels == ["channel-1", "channel-2", "news", "take_2 _final_", "film"]
    assert plan.channels[0].source == f"{URL}?a=b"


def test_an_option_goes_to_its_own_channel_or_to_the_second_recogniser():
    options = ["track=CC1", "b.track=CC3", "second.every=1m"]
    given = {"option": options, "second_recogniser": "whisper"}
    plan = WatchPlan.read([f"a={URL}", f"b={URL}"], given)
    assert [each.options for each in plan.channels] == [{"track": "CC1"}, {"track": "CC3"}]
    assert plan.second_options == {"every": "1m"}


@pytest.mark.parametrize(
    ("sources", "options", "said"),
    [
        ([], {}, "name a stream's URL"),
        (["gone.mp4"], {}, "gone.mp4: no such file"),
        (["talk.wav"], {}, "only sound; name its caption file"),
        (["talk.wav"], {"option": "captions=gone.srt"}, '"gone.srt" is not there'),
        (["talk.wav"], {"option": f"captions={URL}"}, "cannot be live"),
        (["talk.wav"], {"option": "caption=talk.srt"}, 'did you mean "captions"'),
        (["talk.wav"], {"option": "captions=ten.srt"}, "begin at 10:00:0.*--programme-start"),
        (["talk.srt"], {}, "talk.srt: cannot be decoded as audio"),
        ([URL], {"option": "captions=talk.srt"}, "goes only with a recording"),
        ([URL], {"option": "trak=CC3"}, 'did you mean "track"'),
        ([URL], {"track": "text0"}, "no text tracks"),
        ([URL], {"channel": "left"}, "--channel is for recordings"),
        ([URL], {"duration": "soon"}, "not a length of time"),
        ([URL], {"require": "delay < 3s"}, "delay"),
        ([URL], {"second_recogniser": "wisper"}, 'did you mean "whisper"'),
        ([URL], {"stress": "noise"}, 'unknown option "stress"'),
        ([URL.replace("rtmp", "rtsp")], {}, "must have the form"),
        ([f"a={URL}", f"a={URL}"], {}, 'two channels are labelled "a"'),
        ([URL] * 65, {}, "limit of 64"),
    ],
)
def test_what_cannot_be_watched_is_refused(tmp_path, monkeypatch, demo, sources, options, said):
    monkeypatch.chdir(tmp_path)
    brief = OnAir(demo.samples[:16_000], demo.words[:2])
    brief.wav(tmp_path / "talk.wav")
    brief.srt(tmp_path / "talk.srt", 1)
    brief.srt(tmp_path / "ten.srt", 36_000)
    with pytest.raises(InputError, match=said) as refusal:
        captionbench.watch(*sources, **options)
    assert "hush" not in str(refusal.value)
    assert not (tmp_path / "runs").exists()
