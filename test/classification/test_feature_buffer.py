import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gesture_ros.classification.feature_buffer import FeatureBuffer
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.core.observations import DetectionState


@given(st.lists(st.booleans(), min_size=1, max_size=40))
def test_buffer_holds_the_newest_ticks(detections):
    buffer = FeatureBuffer(ticks=8, width=1, rate=15)
    expected_features = [0] * 8
    for tick, has_hand in enumerate(detections, start=1):
        if has_hand:
            buffer.append(Observation(DetectionState.HAND), np.array([tick]))
        else:
            buffer.append(Observation(DetectionState.NO_HAND), None)
        expected_features.append(tick if has_hand else 0)
    assert buffer.features[:, 0].tolist() == expected_features[-8:]
    expected_state = DetectionState.HAND if sum(detections[-8:]) >= 3 else DetectionState.NO_HAND
    assert buffer.get_detection_state() == expected_state
