"""Selects the detected gestures that become commands: stop, wake, arming and enabled labels."""

from collections.abc import Mapping

from gesture_ros.core.messages import Gesture
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.core.rejection import RejectionReason
from gesture_ros.decision.arming import ArmingState
from gesture_ros.decision.event_detector import Detection
from gesture_ros.decision.hand_detectors import Decision, HandDetectors
from gesture_ros.decision.score_fusion import FusedScores, get_positions
from gesture_ros.decision.stop_pose import StopPoseDetector
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings

_MIN_WAVE_SCORE = 0.5
_REFUSAL_REPORT_SECONDS = 1.0


class CommandFilter:
    """Disabled gestures are removed after detection, so they are not mistaken for similar ones.

    `wake_stamp` is the stamp of the last accepted wake gesture.
    """

    def __init__(self, settings: Settings, manifest: Manifest, hands: HandDetectors) -> None:
        self._manifest = manifest
        self._hands = hands
        self._stop_pose = StopPoseDetector(manifest.rate)
        self._stamp = 0
        self.wake_stamp = 0
        self.reset()
        self.apply_settings(settings)

    def apply_settings(self, settings: Settings) -> None:
        self._settings = settings
        stop_type = self._manifest.get_label_config(settings.stop_gesture).kind
        wake_type = self._manifest.get_label_config(settings.wake_gesture).kind
        self._stops_by_pose = stop_type == "resting_pose"
        self._wakes_by_wave = bool(settings.wake_gesture) and wake_type in ("stroke", "ongoing")

    def reset(self) -> None:
        """Disarm after a clock jump. A held stop pose stays latched."""
        self._arming = ArmingState()
        self._refused_gesture: Gesture | None = None

    def set_armed(self, is_armed: bool) -> None:
        """Arm every hand until one of them gives a command, or disarm."""
        if not self._settings.wake_gesture:
            raise GestureError("there is no wake_gesture, so gestures are always armed")
        self._arming.disarm()
        if is_armed:
            self._arming.arm(self._stamp, self._settings.wake_seconds, hand_id=None, position=None)
            self._stop_pose.register_arming()

    def renew_arming(self, hand_id: int) -> None:
        """Restart the arming timeout after a command, if `hand_id` is armed."""
        self._stop_pose.register_command()
        if hand_id in self._hands and self._arming.allows_hand(self._stamp, hand_id):
            self._arm_hand(hand_id)

    def is_armed(self, hand_id: int) -> bool:
        return not self._settings.wake_gesture or self._arming.allows_hand(self._stamp, hand_id)

    def get_armed_seconds(self) -> float:
        """Return the time until the arming expires, or 0 if there is no `wake_gesture`."""
        if not self._settings.wake_gesture:
            return 0.0
        return self._arming.get_remaining_seconds(self._stamp)

    def get_refused_label(self) -> str:
        """Return the label of a recent gesture from a hand that was not armed, or ""."""
        gesture, max_age = self._refused_gesture, _REFUSAL_REPORT_SECONDS * NANOSECONDS_PER_SECOND
        return gesture.label if gesture and self._stamp - gesture.stamp < max_age else ""

    def filter_gestures(
        self, stamp: int, elapsed_ticks: int, fused: Mapping[int, FusedScores], detected: Decision
    ) -> Decision:
        """Return the commands of one tick, and all its rejection reasons. Call it at every tick."""
        self._stamp = stamp
        self._arming.reassociate_hand(get_positions(fused))
        stop_label = self._settings.stop_gesture
        stops = [gesture for gesture in detected.gestures if gesture.label == stop_label]
        if self._stops_by_pose:
            stops = self._detect_pose_stops(elapsed_ticks, fused, stops)
        if stops:
            self._arming.disarm()
        is_new_stop = bool(stops) and (not self._stops_by_pose or self._stop_pose.register_stop())
        commands = stops[:1] if is_new_stop else []
        stopping_ids = {stop.hand_id for stop in stops}
        reasons = {hand_id: dict(detected.rejection_reasons[hand_id]) for hand_id in fused}
        for gesture in detected.gestures:
            if is_new_stop:
                reasons[gesture.hand_id][gesture.label] = RejectionReason.STOP_ACTIVE
            elif reason := self._process_gesture(gesture, stopping_ids):
                reasons[gesture.hand_id][gesture.label] = reason
            else:
                commands.append(gesture)
        for command in commands:
            reasons[command.hand_id].pop(command.label, None)
        return Decision(commands, reasons)

    def _process_gesture(self, gesture: Gesture, stopping_ids: set[int]) -> RejectionReason | None:
        """Update the arming, and return None if `gesture` is a command."""
        settings, label, hand_id = self._settings, gesture.label, gesture.hand_id
        if label == settings.wake_gesture:
            if not self._accept_wake(hand_id, stopping_ids):
                return RejectionReason.STOP_ACTIVE
            self._arm_hand(hand_id)
            self._stop_pose.register_arming()
            self.wake_stamp = self._stamp
            return RejectionReason.WAKE_GESTURE
        if label == settings.stop_gesture:
            # The stop pose detector has either reported this stop or not yet confirmed it.
            return RejectionReason.NOT_RELEASED if stopping_ids else RejectionReason.DEBOUNCE
        if settings.gestures and label not in (*settings.gestures, *settings.extra_gestures):
            return RejectionReason.DISABLED
        is_stopped = bool(stopping_ids and settings.wake_gesture)
        if is_stopped or not self.is_armed(hand_id):
            self._refused_gesture = gesture
            return RejectionReason.STOP_ACTIVE if is_stopped else RejectionReason.NOT_ARMED
        self.renew_arming(hand_id)
        return None

    def _accept_wake(self, hand_id: int, stopping_ids: set[int]) -> bool:
        """Return False while a stop pose is held. The palm of the wave itself does not count."""
        if self._wakes_by_wave and self._stops_by_pose:
            return stopping_ids <= {hand_id} and self._stop_pose.accept_wave(hand_id)
        return not stopping_ids

    def _detect_pose_stops(
        self, elapsed_ticks: int, fused: Mapping[int, FusedScores], detected_stops: list[Gesture]
    ) -> list[Gesture]:
        """Return a stop for each hand that holds the stop pose, at every tick."""
        labels, stop_label = self._manifest.labels, self._settings.stop_gesture
        scores = {hand_id: hand.scores for hand_id, hand in fused.items()}
        posing_ids = [hand_id for hand_id in scores if scores[hand_id].pose == stop_label]
        waving_ids = []
        if self._wakes_by_wave:
            wake_index = labels.index(self._settings.wake_gesture)
            waving_ids = [
                hand_id
                for hand_id in scores
                if scores[hand_id].probabilities[wake_index] > _MIN_WAVE_SCORE
            ]
        is_blind = all(hand.visibility == DetectionState.BLIND for hand in scores.values())
        frame_seconds = 0.0 if is_blind else elapsed_ticks / self._manifest.rate
        detection = Detection(labels.index(stop_label), confidence=1.0)
        stops = [
            self._hands.create_gesture(fused[hand_id], detection)
            for hand_id in self._stop_pose.detect_stop(frame_seconds, posing_ids, waving_ids)
        ]
        return stops or [stop for stop in detected_stops if stop.hand_id not in posing_ids]

    def _arm_hand(self, hand_id: int) -> None:
        position = self._hands.get_last_position(hand_id)
        self._arming.arm(self._stamp, self._settings.wake_seconds, hand_id, position)
