"""`captionbench calibrate --webrtc`: what that transport adds, apart from the harness's error.

One planted behaviour is served over WebSocket and over WebRTC, and both are played in one run.
"""

from msgspec import Struct

from captionbench.api.calibration.audio import calibration_clips
from captionbench.api.calibration.calibrate import Plant, play_planted, trials
from captionbench.api.calibration.checks import delay_parts_ms
from captionbench.api.calibration.outcome import problems
from captionbench.harness.errors import HarnessError, needs_extra
from captionbench.harness.progress import Progress
from captionbench.streamers.server.planted.behaviour import Behaviour

_AUDIO_S = 15


class TransportCost(Struct, frozen=True):
    websocket_ms: dict[str, float]  # the mean delay, and its parts
    webrtc_ms: dict[str, float]
    added_ms: float
    statistics: dict[str, float]  # means of the call's own reports


def webrtc_cost(progress: Progress) -> TransportCost:
    with needs_extra("webrtc", "--webrtc"):
        from captionbench.streamers.webrtc.peer import SAMPLE_RATE

    # At the track's own rate, so that the server has no resampler to wait for.
    behaviour = Behaviour(sign=True, sample_rate=SAMPLE_RATE)
    behaviours = {"websocket": Behaviour(sign=True), "webrtc": behaviour}
    plant = Plant(_AUDIO_S, calibration_clips(1, _AUDIO_S), behaviours, over_webrtc=("webrtc",))
    progress(f"Playing {_AUDIO_S} s over WebSocket and WebRTC side by side")
    with play_planted(plant, len(behaviours)) as (sent, records, clips, summary):
        if reasons := problems(summary):
            raise HarnessError(f"the WebRTC calibration is invalid: {reasons[0]}")
        over_websocket, over_webrtc = trials(plant, sent, records, clips, summary)
    plain, call = delay_parts_ms(over_websocket), delay_parts_ms(over_webrtc)
    statistics = {name: value["mean"] for name, value in over_webrtc.row["transport"].items()}
    return TransportCost(plain, call, round(call["measured"] - plain["measured"], 3), statistics)
