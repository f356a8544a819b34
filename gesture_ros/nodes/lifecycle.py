"""A lifecycle node that rejects invalid transitions, and restores its state after a crash."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from gesture_ros.bringup.run_directory import NodeStateStore


class ManagedNode(LifecycleNode):  # type: ignore[misc]
    """Subclasses override `allocate_resources`, `pause_processing` and `release_resources`.

    Call `start_lifecycle` once the node is fully constructed.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.state = "unconfigured"
        self.state_store = NodeStateStore(self.get_name())
        (service,) = (service for service in self.services if service.srv_type is ChangeState)
        service.callback = partial(self._on_change_state, service.callback)

    @property
    def is_active(self) -> bool:
        return self.state == "active"

    def start_lifecycle(self, autostart: bool) -> None:
        state = self.state_store.values.get("state", "active" if autostart else "unconfigured")
        if state in ("inactive", "active"):
            self.trigger_configure()
        if state == "active":
            self.trigger_activate()
        if state == "finalized":
            self.trigger_shutdown()

    def persist_state(self, **values: Any) -> None:
        try:
            self.state_store.save_values(**values)
        except OSError as error:
            # Raising would cause the restart that loses this state.
            self.get_logger().error(f"cannot persist {', '.join(values)} for a restart: {error}")

    def allocate_resources(self) -> None:
        """Called on configure."""

    def pause_processing(self) -> None:
        """Called on deactivate."""

    def release_resources(self) -> None:
        """Called on cleanup, shutdown and error, in any state."""

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.allocate_resources()
        return self._enter_state("inactive")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter_state("active")

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.pause_processing()
        return self._enter_state("inactive")

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release_resources()
        return self._enter_state("unconfigured")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release_resources()
        return self._enter_state("finalized")

    on_error = on_cleanup

    def _enter_state(self, state: str) -> TransitionCallbackReturn:
        self.state = state
        return TransitionCallbackReturn.SUCCESS

    def _on_change_state(
        self,
        default_callback: Callable[[ChangeState.Request, ChangeState.Response], object],
        request: ChangeState.Request,
        response: ChangeState.Response,
    ) -> ChangeState.Response:
        try:
            default_callback(request, response)
        except RuntimeError:
            # rclpy rejects an invalid transition label, but raises on an invalid id.
            self.get_logger().warning(f"no transition {request.transition.id} from {self.state}")
            response.success = False
        self.persist_state(state=self.state)
        return response
