from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import write_wav
from captionbench.harness.network_stress import NetworkStress
from captionbench.scenarios.stress import conditions, describe_kinds, parse_stress
from captionbench.scenarios.stress.kinds import KINDS
from captionbench.scenarios.stress.settings import Number, settings_of
from tests.support.stressed import marked_clip, samples


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("noise:street,snr=5", "noise:street,snr=5"),
        (" Noise: SNR = 5.0 dB , source=Street, ", "noise:street,snr=5"),
        ("telephony + codec:opus,kbps=12", "telephony+codec:opus,kbps=12"),
        ("rate:1.5x", "rate:factor=1.5"),
        ("gain:db=+6+loss:5%", "gain:db=6+loss:percent=5"),
        ("gain:-0", "gain:db=0"),
        ("reverb:600ms", "reverb:rt60=0.6s"),
        ("stall:for=1500ms,at=1m", "stall:at=60s,for=1.5s"),
        ("delay:200ms", "delay:ms=200"),
        ("overlap,snr=0", "overlap:snr=0"),
    ],
)
def test_a_spec_has_one_name_however_it_is_typed(typed, name):
    assert parse_stress(typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("nosie", r'did you mean "noise".*choose from noise, interstitial'),
        ("noise:stret", r'did you mean "street".*office.*or a recording'),
        ("noise:street,srn=5", r"unknown noise setting.*choose from source, snr"),
        ("noise:street,snr=loud", r'snr cannot be "loud"; choose -30 to 60 dB'),
        ("noise:snr=nan", "snr cannot be nan"),
        ("noise:snr=1,snr=2", "snr is given twice"),
        ("noise:./nowhere", "does not exist"),
        ("rate:3", r"factor cannot be 3; choose 0\.5 to 2"),
        ("codec:aac", "choose from opus, mp3"),
        ("codec:mp3,kbps=12", "MP3 has no 12 kbps; choose from 8, 16"),
        ("loss:percent=101", "choose 0 to 100 %"),
        ("stall:for=5s,every=5s", "would never end"),
        ("delay+delay", "only once"),
        ("telephony+", 'unknown stress ""'),
        ("", 'unknown stress ""'),
        ("+".join(["gain"] * 9), "at most 8 steps"),
        ("+" * 10**6, "over 2000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_spec_is_refused_with_the_valid_choices(typed, message):
    with pytest.raises(InputError, match=message):
        parse_stress(typed)


def test_network_stress_chains_with_audio_stress():
    spec = "delay:ms=200+jitter:ms=80+telephony+stall:at=10s,for=3s,every=1m+loss:percent=5"
    stress = parse_stress(f"{spec}+clock:ppm=-200+disconnect:at=20s,every=30s")
    _, condition = conditions([marked_clip()], [stress], 42)
    assert condition.network == NetworkStress(0.2, 0.08, 0.05, -200, 10, 3, 60, 20, 30)
    assert condition.clips[0].audio.sample_rate == 8000
    assert parse_stress("telephony").network is None


def recording(path):
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        write_wav(marked_clip().audio, file)


def test_a_name_holds_no_folders_and_no_recording_passes_for_a_built_in_noise(tmp_path):
    recording(tmp_path / "a+b c, d/street/bus.wav")
    assert parse_stress("noise:a+b c, d/street,snr=5", tmp_path).name == "noise:own-street,snr=5"
    assert (
        parse_stress("reverb:a+b c, d/street/bus.wav+gain", tmp_path).name == "reverb:bus.wav+gain"
    )


def test_two_recordings_of_one_name_are_not_taken_for_one_condition(tmp_path):
    for folder in "ab":
        recording(tmp_path / folder / "bus.wav")
    stresses = [parse_stress(f"noise:{folder}/bus.wav", tmp_path) for folder in "ab"]
    with pytest.raises(InputError, match="both be called"):
        conditions([marked_clip()], stresses, 42)


def test_a_folder_without_audio_and_a_room_with_two_rt60s_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no WAV"):
        parse_stress(f"noise:{tmp_path}")
    recording(tmp_path / "rooms/hall.wav")
    with pytest.raises(InputError, match="its own RT60"):
        parse_stress("reverb:rooms/hall.wav,rt60=1", tmp_path)


def test_a_sweep_sets_one_number_and_keeps_the_rest():
    chain = parse_stress("noise:street+overlap:snr=20+codec:mp3")
    assert chain.with_setting("noise.snr", 2.5) == parse_stress(
        "noise:street,snr=2.5+overlap:snr=20+codec:mp3"
    )
    assert chain.number("kbps") == Number(6, 160, "kbps", name="bit rate")
    for key, value, message in (
        ("snr", 5, "could be noise.snr or overlap.snr"),
        ("rt60", 1, "choose from noise.snr"),
        ("kbps", 12, "MP3 has no 12"),
        ("noise.snr", 100, "choose -30 to 60"),
    ):
        with pytest.raises(InputError, match=message):
            chain.with_setting(key, value)


def test_every_kind_is_listed_as_a_spec_that_parses():
    assert [parse_stress(spec).steps[0].kind for spec in describe_kinds()] == list(KINDS)


KEYS = sorted({key for kind in KINDS.values() for key in settings_of(kind)})
PIECES = st.sampled_from([*KINDS, *KEYS, *":,+= .-%", "street", "mp3", "5", "0.5", "1e9", "ms"])
STEPS = st.builds(
    "{}:{}={}".format, st.sampled_from(list(KINDS)), st.sampled_from(KEYS), st.floats(-50, 200)
)


@given(st.lists(st.one_of(PIECES, STEPS, st.text(max_size=3)), max_size=6).map("".join))
def test_any_text_is_refused_in_one_line_or_has_a_name_that_means_the_same(tmp_path_factory, text):
    try:
        stress = parse_stress(text, tmp_path_factory.getbasetemp() / "absent")
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert parse_stress(stress.name) == stress


def test_selection_and_order_change_no_clip_but_the_seed_and_the_id_do():
    a, b = marked_clip(name="a"), marked_clip(name="b")

    def heard(clips, seed=42):
        noisy = conditions(clips, [parse_stress("noise:street+dropouts+reverb")], seed)[1]
        return {clip.reference.id: samples(clip) for clip in noisy.clips}

    assert np.array_equal(heard([a, b])["b"], heard([b])["b"])
    assert not np.array_equal(*heard([a, b]).values())
    assert not np.array_equal(heard([a])["a"], heard([a], seed=1)["a"])


DEAFBENCH = {
    "noise:office,snr=-5": {"kind": "additive_noise", "profile": "office-chatter", "snr_db": -5},
    "interstitial:keyboard,snr=10,for=0.5s": {
        "kind": "interstitial_noise",
        "profile": "keyboard-clicks",
        "snr_db": 10.0,
        "duration_seconds": 0.5,
    },
    "telephony:mulaw": {"kind": "telephony", "codec": "g711-mulaw", "sample_rate_hz": 8000},
    "reverb:rt60=0.4s": {"kind": "reverberation", "rt60_seconds": 0.4},
    "pause:for=2s": {"kind": "long_pause", "duration_seconds": 2},
    "rate:factor=1.5": {"kind": "rate", "factor": 1.5},
    "overlap:snr=0": {"kind": "overlap", "snr_db": 0},
    "codec:mp3,kbps=24": {"kind": "compression", "codec": "mp3", "bit_rate_kbps": 24},
}


def test_stressors_are_separate_conditions_of_the_clips_that_list_them():
    a = replace(marked_clip(name="a"), stressors=({"kind": "clean"}, *DEAFBENCH.values()))
    b = replace(marked_clip(name="b"), stressors=(DEAFBENCH["pause:for=2s"],) * 2)
    made = conditions([a, b, marked_clip(name="c")], [parse_stress("rate:1.5")], 42)
    members = {c.name: "".join(clip.reference.id for clip in c.clips) for c in made}
    assert list(members)[:2] == ["clean", "rate:factor=1.5"]
    assert members == dict.fromkeys(DEAFBENCH, "a") | {
        "clean": "abc",
        "rate:factor=1.5": "abc",
        "pause:for=2s": "ab",
    }


@pytest.mark.parametrize(
    ("stressor", "message"),
    [
        ({"kind": "echo"}, 'unknown kind "echo"'),
        ({"kind": "rate", "factor": 9}, "factor cannot be 9"),
        ({"kind": "telephony", "sample_rate_hz": 16000}, "only be 8000"),
        ({"kind": "additive_noise", "profile": "."}, "choose from street"),
    ],
)
def test_a_bad_stressor_is_refused_with_its_clip(stressor, message):
    with pytest.raises(InputError, match=f'clip "marked": stressors: .*{message}'):
        conditions([replace(marked_clip(), stressors=(stressor,))], [], 42)
