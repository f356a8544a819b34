"""Why a label that reached its threshold gave no command."""

from collections.abc import Iterable
from enum import Enum


class RejectionReason(Enum):
    """The value is the message for users. Members are in descending order of precedence."""

    WAKE_GESTURE = "it is the wake gesture"
    DISABLED = "gestures does not list it"
    STOP_ACTIVE = "the stop gesture was active"
    NOT_ARMED = "the wake gesture had not armed this hand"
    MATCHED_GESTURE = "a taught gesture took precedence"
    PAIR_COOLDOWN = "it was in the cooldown for this label after the previous gesture"
    TWO_HANDS = "the other hand was moving beside it"
    DELAYED = "its delay had not elapsed"
    COOLDOWN = "it came too soon after another gesture"
    NOT_RELEASED = "it had not been released since its previous detection"
    OUTSCORED = "another gesture had a higher score"
    DEBOUNCE = "too briefly"


def select_reason(reasons: Iterable[RejectionReason | None]) -> RejectionReason | None:
    """Return the reason with the highest precedence, or None if `reasons` has none.

    One gesture has several over time: DEBOUNCE, then the decisive one, then NOT_RELEASED.
    """
    present = set(reasons)
    return next((reason for reason in RejectionReason if reason in present), None)
