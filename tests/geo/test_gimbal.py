"""The gimbal's client in closed loop with a simulated autopilot, on a clock of the test's own."""

import math

import numpy as np
import pytest
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

from moetrack.benchmarks.gimbal import follow
from moetrack.benchmarks.gimbal_bound import ideal_offsets
from moetrack.benchmarks.gimbal_loop import GimbalLoop
from moetrack.benchmarks.simulated_gimbal import SimulatedGimbal
from moetrack.evaluation.datasets import open_datasets
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.pointing.limits import DEFAULT_RATE
from support.shared import shared

US, PILOT, NOBODY = (1, 100), (255, 190), (0, 0)
SETPOINT = "GIMBAL_MANAGER_SET_ATTITUDE"
EACH_FIRMWARE = pytest.mark.parametrize("firmware", ["ardupilot", "px4"])


def connected(firmware="ardupilot", video_delay=0.1, gimbal_delay=0.05, max_rate=DEFAULT_RATE, **gimbal):
    loop = GimbalLoop(SimulatedGimbal(firmware, gimbal_delay), (640, 480), video_delay, max_rate)
    vars(loop.gimbal).update(gimbal)
    loop.run(3)
    return loop


def watch(loop, seconds, yaw=10, pitch=-45, speed=0, state="tracking", number=1):
    """Films a target at 20 frames a second. Gives its offsets from the centre, as fractions of the picture."""
    noise, offsets = np.random.default_rng(0), []
    for frame in range(round(20 * seconds)):
        direction = Rotation.from_euler("ZY", (yaw + speed * frame / 20, pitch), degrees=True).apply([1, 0, 0])
        x, y, depth = loop.projection @ direction
        offsets.append((x / depth / 640 - 0.5, y / depth / 480 - 0.5))
        box = (*noise.normal((x / depth - 5, y / depth - 5), 1), 10, 10)
        loop.show(Target(state, None if state == "lost" else box), number)
        loop.run(1 / 20)
    return np.array(offsets)


def setpoints(loop, since=0):
    """Rows of time, yaw and pitch."""
    sent = [(time, one) for time, one in loop.gimbal.heard if one.get_type() == SETPOINT and time > since]
    angles = (Rotation.from_quat(np.roll(one.q, -1)).as_euler("ZYX", degrees=True)[:2] for _, one in sent)
    return np.array([(time, *pair) for (time, _), pair in zip(sent, angles, strict=True)])


@pytest.mark.parametrize(
    ("firmware", "video_delay", "gimbal_delay", "gimbal"),
    [
        ("ardupilot", 0.05, 0.05, {}),
        ("px4", 0.25, 0, {"can_lock_yaw": False}),
        ("ardupilot", 0, 0.25, {}),
        ("px4", 0.05, 0.2, {"least_interval": 0.2}),
        ("px4", 0, 0.25, {"least_interval": 0.1}),
    ],
)
def test_it_centres_a_moving_target_without_oscillation(firmware, video_delay, gimbal_delay, gimbal):
    loop = connected(firmware, video_delay, gimbal_delay, **gimbal)
    offsets = watch(loop, 5, yaw=12, pitch=-52, speed=6)
    assert np.abs(offsets[40:]).max() < 0.1 and np.abs(offsets[80:]).max() < 0.03
    assert offsets.min() > -0.03  # It starts to the right and below, and barely overshoots.
    if not gimbal.get("least_interval"):
        assert loop.client.controller.video_delay.seconds == pytest.approx(video_delay + 0.01, abs=0.03)


@pytest.mark.parametrize(("jump", "gap"), [(5, 0.4), (1.5, 0.8)])
def test_a_stray_box_before_an_occlusion_does_not_set_it_swinging(jump, gap):
    loop = connected(video_delay=0.25)
    watch(loop, 1.5, yaw=1.5, speed=1)
    watch(loop, 0.1, yaw=3 + jump, pitch=-45 + jump)
    watch(loop, gap, yaw=3, state="coasting")
    assert np.abs(watch(loop, 2.4, yaw=3)[24:]).max() < 0.03
    assert loop.client.controller.video_delay.seconds == pytest.approx(0.26, abs=0.04)


def test_it_keeps_a_real_target_in_the_middle_fifth():
    (sequence,) = open_datasets([shared("data/train/uav123_truck4_1")]).sequences
    outcome = follow(sequence, None, (0.2, 0.05), view=0.75)
    assert outcome.centred.mean() >= 0.95 and outcome.travel < 1.1


def test_it_leads_a_fast_target_from_the_start():
    offsets = watch(connected(video_delay=0.2), 2, yaw=0, speed=25)
    assert np.abs(offsets[20:, 0]).max() < 0.03 and np.abs(offsets[20:, 1]).max() < 0.1  # It turns as it goes.


def test_the_ideal_predictor_foresees_a_circle_but_not_a_random_walk():
    circle = np.column_stack([np.cos(np.arange(600) / 9), np.sin(np.arange(600) / 9)])
    assert np.abs(ideal_offsets([circle], 30, 0.25)[0][30:]).max() < 0.02
    walk = np.random.default_rng(0).normal(size=(3000, 2)).cumsum(axis=0)
    assert ideal_offsets([walk], 30, 0.1)[0].std() == pytest.approx(math.sqrt(3), rel=0.05)


@EACH_FIRMWARE
def test_it_sends_nothing_but_requests_and_gimbal_angles_and_lets_go_on_stop(firmware):
    loop = connected(firmware)
    watch(loop, 0.5, state="coasting")
    assert loop.gimbal.owner == NOBODY and not len(setpoints(loop))
    watch(loop, 1)
    assert loop.gimbal.owner == US
    loop.show(None)
    loop.run(0.3)
    stopped = loop.now
    loop.run(1)
    assert loop.gimbal.owner == NOBODY and not len(setpoints(loop, stopped))

    heard = [message for _, message in loop.gimbal.heard]
    assert {one.command if one.get_type() == "COMMAND_LONG" else one.get_type() for one in heard} == {
        mav.MAV_CMD_REQUEST_MESSAGE,
        mav.MAV_CMD_SET_MESSAGE_INTERVAL,
        mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE,
        SETPOINT,
    }
    assert all(math.isnan(one.angular_velocity_z) for one in heard if one.get_type() == SETPOINT)


def test_it_eases_off_while_coasting_and_ignores_the_predicted_box():
    loop = connected()
    watch(loop, 3, yaw=0, speed=10)
    coasting = loop.now + 0.1
    watch(loop, 2.5, yaw=15, state="coasting")
    times, yaws, _ = setpoints(loop, coasting)[:-1].T
    rates = np.diff(yaws) / np.diff(times)
    assert rates[0] > 5 and 0 < rates[-1] < 1 and (np.diff(rates) < 0).all()
    assert times[-1] < coasting + 1.6


@pytest.mark.parametrize("cause", ["lost", "no frames", "exit"])
def test_a_gimbal_in_mid_swing_is_stopped(cause):
    loop = connected(rate=4.0)
    watch(loop, 1, yaw=25)
    if cause == "lost":
        watch(loop, 0.3, state="lost")
    elif cause == "exit":
        loop.client.stop()
    loop.run(2 if cause == "no frames" else 0.3)
    yaw, stopped = loop.gimbal.angles[0], loop.now
    loop.run(1)
    assert 2 < yaw < 12 and loop.gimbal.angles[0] == pytest.approx(yaw, abs=0.1)
    assert not len(setpoints(loop, stopped))
    assert loop.gimbal.owner == (NOBODY if cause == "exit" else US)


@pytest.mark.parametrize(("firmware", "other"), [("ardupilot", PILOT), ("px4", (1, 1))])
def test_it_gives_way_until_a_target_is_chosen_again(firmware, other, caplog):
    loop = connected(firmware)
    watch(loop, 1)
    loop.gimbal.owner, taken = other, loop.now
    for state in ("tracking", "lost", "tracking"):
        watch(loop, 0.5, state=state)
    loop.show(None)
    watch(loop, 0.5, number=2)  # A detector has ended one target and selected the next.
    assert not loop.client.leave(loop.protocol, loop.now)
    assert loop.gimbal.owner == other and not len(setpoints(loop, taken + 0.25))
    assert "{}/{} has taken it".format(*other) in caplog.text
    loop.choice = 2
    assert np.abs(watch(loop, 1.5, yaw=0, number=2)[-1]).max() < 0.03 and loop.gimbal.owner == US


def test_a_detector_neither_undoes_a_stop_nor_takes_the_gimbal_from_a_pilot():
    loop = connected()
    watch(loop, 1)
    loop.choice = None
    watch(loop, 1, number=2)
    assert loop.gimbal.owner == NOBODY and not len(setpoints(loop, loop.now - 0.7))

    loop = connected()
    loop.gimbal.owner = PILOT
    loop.run(0.5)
    watch(loop, 1)
    assert loop.gimbal.owner == PILOT and not len(setpoints(loop))


@pytest.mark.parametrize("event", ["retracted", "silent manager", "silent gimbal", "second gimbal"])
def test_it_stops_when_it_cannot_be_sure(event):
    loop = connected()
    watch(loop, 0.5)
    if event == "retracted":
        loop.gimbal.flags = mav.GIMBAL_DEVICE_FLAGS_RETRACT
    elif event == "second gimbal":
        loop.gimbal.id = 2
    else:
        loop.gimbal.least_interval = 99
        loop.gimbal.intervals.pop(281 if event == "silent manager" else 285)
    watch(loop, 2.5)
    assert setpoints(loop)[-1, 0] < loop.now - (0.3 if event.startswith("silent") else 2.3)


def test_it_keeps_within_the_rate_and_the_angles():
    loop = connected(max_rate=10, pitch_range=(-50, 0), yaw_range=(-90, -20))
    watch(loop, 2, yaw=20, pitch=-55)
    times, yaws, pitches = setpoints(loop).T
    assert (np.abs(np.diff([yaws, pitches])) <= 10.001 * np.diff(times)).all()
    assert (yaws.max(), pitches.min()) == pytest.approx((10, -50), abs=0.01)  # The vehicle heads 30 degrees.


def test_it_does_not_spin_above_its_target_and_crosses_south_the_short_way():
    loop = connected()
    loop.gimbal.place(170, -85)
    loop.run(1)
    watch(loop, 1.5, yaw=0, pitch=-89.8)
    assert np.abs(setpoints(loop)[:, 1] - 170).max() < 1
    loop.gimbal.place(170, -45)
    watch(loop, 1, state="lost")
    watch(loop, 1.5, yaw=-175)
    assert np.abs(setpoints(loop)[:, 1]).min() > 169 and loop.gimbal.angles[0] == pytest.approx(185, abs=0.5)


def test_a_gimbal_that_only_tilts_is_only_tilted():
    loop = connected(yaw_range=(0, 0))
    loop.gimbal.place(loop.gimbal.heading, -45)
    loop.run(1)
    assert watch(loop, 2, yaw=50, pitch=-50)[-1, 1] == pytest.approx(0, abs=0.01)
    assert np.abs(setpoints(loop)[:, 1]).max() < 0.01


def test_a_position_takes_the_attitude_from_when_the_picture_was_taken():
    loop = connected(video_delay=0.25)
    loop.gimbal.intervals[mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT] = 0.2
    watch(loop, 3, speed=15)
    yaw = loop.gimbal.angles[0]
    watch(loop, 0.25, yaw=55, speed=15)
    assert loop.telemetry.pose_at(loop.now).yaw == pytest.approx(yaw, abs=0.6)
    assert loop.telemetry.orientation_at(loop.now).yaw > yaw + 3
