"""The stand-in captioner's parts, read back with the product's decoder."""

import io

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionbench.api.calibration.audio import calibration_clips
from captionbench.api.serve import AsCaptioner
from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.captions import Caption
from captionbench.harness.cues.delivered.cea608.decoder import Cea608Decoder
from captionbench.harness.cues.delivered.cea608.packets import caption_data
from captionbench.harness.errors import InputError
from captionbench.streamers.broadcast.encoder import SAMPLE_RATE, ProgrammeEncoder
from captionbench.streamers.server.broadcast.hold import CodedPacket, HeldProgramme, ReturnTiming
from captionbench.streamers.server.broadcast.roll_up import RollUpTypist
from captionbench.streamers.server.planted.behaviour import Behaviour
from captionbench.streamers.server.planted.captioner import Captioner
from captionbench.streamers.server.planted.script import KnownClips

PICTURE = b"\0\0\0\2\x09\x10" + b"\0\0\0\2\x65\x88"  # a delimiter and a slice


def typed(*updates):
    """Every row as it last read."""
    typist, decoder, rows, below = RollUpTypist(), Cea608Decoder(), [""], ""
    for update in updates:
        typist.show(update)
        while (triplets := typist.triplets(1))[1:3] != b"\x80\x80":
            if display := decoder.feed(0, triplets):
                was, below = below, next((row.text for row in display.rows if row.row == 14), "")
                if was and triplets[1:3] == b"\x94\xad":
                    rows.append("")
                rows[-1] = below
    assert decoder.past_the_edge == 0
    return rows


def test_words_are_wrapped_at_32_columns_across_segments():
    first, second = Caption(0, "take fifty milligrams twice", True), Caption(1, "a day with food")
    assert typed([first], [second]) == ["take fifty milligrams twice a", "day with food"]


def test_a_revision_in_the_last_row_is_mended_and_one_above_it_is_not_typed_again():
    rows = typed(
        [Caption(0, "take fifteen milligrams twice a day with foot")],
        [Caption(0, "do take fifty milligrams twice a day with food", True)],
    )
    assert rows == ["take fifteen milligrams twice a", "day with food"]


def test_letters_outside_ascii_are_carried_where_608_has_them():
    assert typed([Caption(0, "Über café ♪♪ it’s *a* Łódź")]) == ["Über café ♪♪ it's *a* ?ódz"]


@given(st.lists(st.text("abñ♪É", min_size=1, max_size=32), max_size=20))
def test_words_that_come_one_by_one_are_all_shown_once(words):
    updates = [[Caption(number, word, True)] for number, word in enumerate(words)]
    assert " ".join(typed(*updates)).split() == words


def screens(timing, order):
    """Of pictures sent in that order, 30 a second, with "fifty" due at 2 s."""
    held, decoder = HeldProgramme(timing, 4), Cea608Decoder()
    held.show(2.0, [Caption(0, "fifty")])
    for sent, shown in enumerate(order):
        times = round(shown * 1000 / 30), round((sent - 1) * 1000 / 30)
        held.add(CodedPacket(True, PICTURE, *times), 0)
    held.finish()
    packets = sorted(held.release(timing.hold_s), key=lambda packet: packet.pts_ms)
    assert all(p.data.startswith(PICTURE[:6]) and p.data.endswith(PICTURE[6:]) for p in packets)
    fed = (decoder.feed(p.pts_ms / 1000, caption_data(p.data, "h264", 4)) for p in packets)
    return [(display.at, display.rows[0].text) for display in fed if display]


def test_a_planted_word_is_whole_in_the_frame_that_it_is_due_in_whatever_the_hold():
    assert screens(ReturnTiming(at_once=True), range(90)) == [(2.0, "fifty")]
    assert screens(ReturnTiming(40, at_once=True), range(90)) == [(2.0, "fifty")]
    assert screens(ReturnTiming(40, 1.5, at_once=True), range(90)) == [(0.5, "fifty")]


def test_a_models_words_go_two_letters_a_frame_in_the_order_of_showing():
    with_b_frames = [0, *(group + step for group in range(0, 90, 3) for step in (3, 1, 2))]
    expected = [(2.2, "fi"), (2.233, "fift"), (2.267, "fifty")]  # after six frames of controls
    assert screens(ReturnTiming(), range(90)) == screens(ReturnTiming(), with_b_frames) == expected


def test_a_picture_waits_for_the_hold_and_for_its_sound_to_be_captioned():
    held = HeldProgramme(ReturnTiming(hold_s=40), 4)
    held.add(CodedPacket(True, PICTURE, 1000, 1000), now=5)
    held.captioned_s = 1.0
    assert not list(held.release(45))
    held.captioned_s = 1.02
    assert not list(held.release(44.9))
    assert len(list(held.release(45))) == 1


def test_captions_cannot_be_advanced_past_the_hold():
    with pytest.raises(InputError, match="--hold"):
        AsCaptioner(hold_s=1, advance_s=2)


def through_aac(samples):
    file = io.BytesIO()
    with av.open(file, "w", format="flv") as container:
        encoder = ProgrammeEncoder(container, 0)
        container.mux(encoder.encode(to_pcm(samples)) + encoder.rest())
    resampler = av.AudioResampler("s16", "mono", 16_000)
    with av.open(io.BytesIO(file.getvalue())) as container:
        frames = [each for frame in container.decode(audio=0) for each in resampler.resample(frame)]
    return [frame.to_ndarray().tobytes() for frame in frames]


def test_the_planted_endpoint_finds_clips_through_aac_in_any_order_and_from_their_middle():
    clips = calibration_clips(3, 2.5)
    sounds = [join(blocks_at(clip.audio, SAMPLE_RATE)) for clip in clips]
    gap = np.zeros(round(1.1 * SAMPLE_RATE), np.float32)
    stream = np.concatenate([sounds[2][SAMPLE_RATE:], gap, sounds[0], gap, sounds[0], gap])
    captioner = Captioner(KnownClips(clips, 16_000), Behaviour(delay=0.5), lossy=True)
    messages = [each for pcm in through_aac(stream) for each in captioner.hear(pcm)]

    priming_s = 1024 / SAMPLE_RATE
    expected = [
        (word.text, pytest.approx(priming_s + start_s + word.end + 0.5, abs=0.001))
        for clip, start_s in ((clips[2], -1), (clips[0], 2.6), (clips[0], 6.2))
        for word in clip.reference.words
        if start_s + word.start >= 0
    ]
    assert [(each.right.text, each.due_s) for each in messages if each.right] == expected
