"""Arming and stopping, on synthetic scores."""

import numpy as np
import pytest

from gesture_ros.core.messages import Gesture, Scores, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, attach_track_ids
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import get_default_label_configs
from gesture_ros.packs.manifest import Manifest, ModalityConfig
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

LABELS = ("click", "ok", "shake_hand", "palm", "fist", "none")
MODALITY_CONFIG = ModalityConfig(architecture="any", window=8, frames=8)
MANIFEST = Manifest(
    name="toy",
    labels=LABELS,
    rate=15,
    modalities={"depth": MODALITY_CONFIG, "skeleton": MODALITY_CONFIG},
    meanings={label: get_default_label_configs()[label] for label in LABELS[1:5]},
    default_threshold=0.6,
)
POSITIONS = {0: (-0.3, 0, 0.6), 2: (0.3, 0, 0.6), 4: (-0.25, 0.05, 0.6), 6: (0, -0.3, 0.6)}


class Scene:
    def __init__(self, modality="skeleton", **settings):
        self.stage = FusionStage(load_settings(settings), MANIFEST)
        self.modality, self.tick, self.status = modality, 0, None

    def send_scores(self, hands, seconds=1.0):
        """`hands` maps ids to a label, or to a label and a pose. Return (label, id) pairs."""
        events = []
        for _ in range(round(15 * seconds)):
            self.tick += 1
            for scores in attach_track_ids([self._create_scores(*hand) for hand in hands.items()]):
                for _, output in self.stage.process_message("", scores, self.tick / 15):
                    self.status = output if isinstance(output, Status) else self.status
                    if isinstance(output, Gesture):
                        events.append(output)
        return [(event.label, event.hand_id) for event in events]

    def _create_scores(self, hand, description):
        label, _, pose = description.partition(" ")
        return Scores(
            self.tick * NANOSECONDS_PER_SECOND // 15,
            self.modality,
            DetectionState.HAND,
            DetectionState.HAND,
            LABELS,
            np.eye(6)[LABELS.index(label)],
            0,
            track_id=hand,
            position=np.array(POSITIONS[hand]),
            pose=pose or "none",
        )


def create_armed_scene(**settings):
    scene = Scene(wake_gesture="ok", wake_seconds=3, **settings)
    scene.send_scores({0: "ok", 2: "none"})
    return scene


def test_only_the_armed_hand_commands_and_the_status_reports_a_refusal():
    scene = create_armed_scene()
    assert scene.send_scores({0: "none", 2: "click"}, 0.5) == []
    assert scene.status.refused == "click"
    assert scene.status.armed_seconds == pytest.approx(1.7, abs=0.2)
    assert scene.send_scores({0: "click", 2: "none"}) == [("click", 0)]


@pytest.mark.parametrize(("new_hand_id", "events"), [(4, [("click", 4)]), (6, [])])
def test_a_hand_that_returns_to_its_position_is_still_armed(new_hand_id, events):
    scene = create_armed_scene()
    scene.send_scores({2: "none"}, 0.5)
    assert scene.send_scores({new_hand_id: "click", 2: "none"}) == events


def test_each_command_renews_the_timeout():
    scene = create_armed_scene()
    for _ in range(4):
        assert scene.send_scores({0: "click"}) + scene.send_scores({0: "none"}) == [("click", 0)]
    scene.send_scores({0: "none"}, 1.5)
    assert scene.send_scores({0: "click"}) == []


def test_service_arming_binds_to_the_first_hand_that_commands():
    scene = Scene(wake_gesture="ok")
    scene.stage.set_armed(True)
    assert scene.send_scores({0: "none", 2: "click"}) == [("click", 2)]
    assert scene.send_scores({0: "click", 2: "none"}) == []
    scene.stage.set_armed(False)
    assert scene.send_scores({0: "none", 2: "click"}) == []
    with pytest.raises(GestureError, match="no wake_gesture"):
        Scene().stage.set_armed(True)


def test_any_hands_palm_stops_at_once_and_nothing_wakes_while_it_is_held():
    scene = create_armed_scene(stop_gesture="palm")
    assert scene.send_scores({0: "ok", 2: "none palm"}, 0.2) == [("palm", 2)]
    for label in ("none", "ok", "click"):
        assert scene.send_scores({0: label, 2: "palm palm"}) == []
        assert not scene.status.armed


def test_the_palm_that_ends_a_waking_wave_stops_only_if_it_stays():
    scene = Scene(wake_gesture="shake_hand", stop_gesture="palm")
    scene.send_scores({0: "shake_hand palm"})
    assert scene.send_scores({0: "palm palm"}) == []
    assert scene.status.armed
    assert scene.send_scores({0: "palm palm"}) == [("palm", 0)]


def test_a_command_ends_the_grace_period():
    scene = Scene(wake_gesture="shake_hand", stop_gesture="palm")
    scene.send_scores({0: "shake_hand palm"})
    scene.stage.renew_arming(0)
    assert scene.send_scores({0: "none palm"}, 0.2) == [("palm", 0)]


def test_a_secondary_track_without_landmarks_can_only_stop():
    scene = Scene("depth", stop_gesture="shake_hand")
    assert scene.send_scores({0: "click", 2: "ok"}) == [("click", 0)]
    assert scene.send_scores({0: "none", 2: "shake_hand"}) == [("shake_hand", 2)]


def test_a_resting_pose_fires_beside_the_others_once_it_is_named():
    scene = Scene(extra_gestures="fist")
    assert scene.send_scores({0: "fist", 2: "click"}) == [("fist", 0), ("click", 2)]
    assert Scene().send_scores({0: "fist"}) == []


def test_a_wave_does_not_delay_the_stop_of_a_recent_command():
    scene = Scene(wake_gesture="shake_hand", stop_gesture="palm")
    scene.send_scores({0: "shake_hand"})
    scene.stage.renew_arming(0)
    scene.send_scores({0: "none"})
    scene.send_scores({0: "shake_hand"})
    assert scene.send_scores({0: "shake_hand palm"}, 0.2) == [("palm", 0)]
    scene.send_scores({0: "shake_hand palm"})
    assert not scene.status.armed
