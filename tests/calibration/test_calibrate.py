"""Calibration passes when the harness is right, and only then."""

import asyncio
import json
import signal
import subprocess
import sys
import time

import pytest
from msgspec import structs

from captionbench.api.calibration.calibrate import Plant, calibrate, judge
from captionbench.cli.calibrate import print_calibration
from captionbench.harness.engine.sender import Sender
from captionbench.harness.errors import InputError
from captionbench.harness.run.records import CaptionsShown
from tests.support.disturbance import spoilt_by_a_stall
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

COMMAND = [sys.executable, "-m", "captionbench", "calibrate", "--duration", "24s", "--json"]


def calibrate_virtual(duration_s=30, tamper=lambda record: record):
    plant, verdicts = Plant.lasting(duration_s), []
    sent = {label: [] for label in plant.behaviours}
    endpoints = {
        label: planted_endpoint(plant.clips, sent[label].append, **structs.asdict(behaviour))
        for label, behaviour in plant.behaviours.items()
    }
    records = list(map(tamper, play_virtual(endpoints, plant.clips, continuous=True)))
    fold = fold_virtual(endpoints, plant.clips, records, verdicts.append)
    fold.finish()
    return judge(plant, sent, records, verdicts, fold.summary())


def failed(calibration):
    return {check.name for check in calibration.checks if not check.passed}


def release_frames(monkeypatch, shift_s):
    """Make the engine send each frame `shift_s(frames sent)` off schedule, and not know it."""
    on_schedule = Sender._next_release

    def shifted(sender):
        sender._released_at = on_schedule(sender) + shift_s(sender._sent)
        return sender._released_at

    monkeypatch.setattr(Sender, "_next_release", shifted)


@pytest.mark.parametrize("duration_s", [24, 30, 600])
def test_a_perfect_harness_passes_with_no_error_and_every_fault_is_really_planted(duration_s):
    calibration = calibrate_virtual(duration_s)
    assert (failed(calibration), calibration.exit_status) == (set(), 0)
    parts = calibration.delay_ms
    assert (parts["audio_way_in"], parts["caption_way_back"]) == (0, 0)
    assert parts["measured"] == pytest.approx(parts["planted"] + parts["frame_wait"], abs=0.002)
    checks = {check.name: check for check in calibration.checks}
    assert all(checks[name].planted > 0 for name in ("wer", "erasure", "stall", "delay_drift"))
    on_time = [checks[f"on_time_{within}"] for within in (1, 2, 3, 5)]
    assert len({check.planted for check in on_time}) == 4
    assert {check.tolerance for check in on_time} == {0}


def test_frames_sent_one_period_early_fail_calibration(monkeypatch, capsys):
    release_frames(monkeypatch, lambda _sent: -0.02)
    calibration = calibrate_virtual()
    assert {"audio_early", "audio_late"} <= failed(calibration)
    assert calibration.delay_ms["audio_way_in"] == pytest.approx(-20)
    assert calibration.exit_status != 0
    print_calibration(calibration)
    assert "Calibration failed" in capsys.readouterr().out


def test_a_schedule_that_slips_by_a_ten_thousandth_fails_calibration(monkeypatch):
    release_frames(monkeypatch, lambda sent: sent * 0.02 / 10_000)
    assert failed(calibrate_virtual()) == {"audio_slip"}


def test_captions_stamped_2_ms_late_fail_calibration():
    def stamped_late(record):
        late = isinstance(record, CaptionsShown)
        return structs.replace(record, at=record.at + 0.002) if late else record

    assert failed(calibrate_virtual(tamper=stamped_late)) == {"delay_error_median"}


def test_a_harness_that_loses_captions_fails_calibration():
    def without_partials(record):
        if isinstance(record, CaptionsShown) and not record.captions[0].final:
            return structs.replace(record, captions=())
        return record

    assert {"delay_error_median", "erasure"} <= failed(calibrate_virtual(tamper=without_partials))


def test_a_starved_harness_gives_an_invalid_run(monkeypatch):
    send = Sender._send

    def send_and_starve(sender, now):
        if sender._sent % 50 == 0:
            asyncio.get_running_loop().stand_still(0.1)
        return send(sender, now)

    monkeypatch.setattr(Sender, "_send", send_and_starve)
    calibration = calibrate_virtual()
    assert "late" in calibration.invalid_reasons[0]
    assert (calibration.passed, calibration.exit_status) == (False, 3)


@pytest.mark.parametrize(("duration_s", "streams"), [(5, 2), (7200, 2), (3600, 500)])
def test_a_calibration_too_short_or_too_large_is_refused(duration_s, streams):
    with pytest.raises(InputError, match="--duration"):
        calibrate(duration_s, streams, print)


@spoilt_by_a_stall(over_s=0.3)  # a wrong word that is held up may count towards the next clip
def test_the_command_recovers_the_counts_over_a_real_socket(tmp_path):
    """Only the checks that hold in an invalid run too."""
    done = subprocess.run(COMMAND, capture_output=True, encoding="utf-8", cwd=tmp_path)
    calibration = json.loads(done.stdout)
    passed = {check["name"] for check in calibration["checks"] if check["passed"]}
    assert {"words", "wer", "erasure", "audio_early", "timestamp_drift", "stall"} <= passed
    assert (done.returncode == 0) == calibration["passed"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_the_command_fails_when_its_process_is_really_starved():
    with subprocess.Popen(COMMAND, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.08)
            process.send_signal(signal.SIGCONT)
            time.sleep(0.2)
        calibration = json.load(process.stdout)
    assert process.returncode == 3
    assert calibration["invalid_reasons"] and not calibration["passed"]
