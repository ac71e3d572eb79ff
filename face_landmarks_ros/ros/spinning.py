"""Waiting for a node's work at less cost than rclpy's executors.

For each message the usual executor builds two wait sets, a timer and a task, which costs about as
much as the networks do. The events executor queues an event for every frame, so that timers and
services fall ever further behind when a camera is faster than its node.
"""

from functools import partial

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node


class Direct(partial[None]):
    """Marks a callback for ``Spinner`` to call itself. Any executor can still call it.

    A subscription's takes the message and its facts, and must not destroy another entity.
    """


class Spinner:
    """Calls direct subscriptions and timers itself, and leaves all else to an executor."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._sizes: tuple[int, ...] = ()

    def spin_once(self, seconds: float) -> None:
        """Wait for work for some seconds at the most, and do it."""
        node = self._node
        subscriptions, timers = list(node.subscriptions), list(node.timers)
        clients, services = list(node.clients), list(node.services)
        sizes = (len(subscriptions), 0, len(timers), len(clients), len(services), 0)
        if sizes != self._sizes:
            self._sizes = sizes
            self._wait_set = rclpy_implementation.WaitSet(*sizes, node.context.handle)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for entities, add in (
            (subscriptions, wait_set.add_subscription),
            (timers, wait_set.add_timer),
            (clients, wait_set.add_client),
            (services, wait_set.add_service),
        ):
            for entity in entities:
                add(entity.handle)
        wait_set.wait(int(seconds * 1e9))

        ready = wait_set.get_ready_entities
        others = ready("service") or ready("client")
        heard, due = ready("subscription"), ready("timer")
        for each in [each for each in subscriptions if each.handle.pointer in heard]:
            if not isinstance(each.callback, Direct):
                others = True
            elif taken := each.handle.take_message(each.msg_type, each.raw):
                each.callback(*taken)
        for each in [each for each in timers if each.handle.pointer in due]:
            if not isinstance(each.callback, Direct):
                others = True
            else:
                each.handle.call_timer()
                each.callback()
        if others or not (heard or due):
            self._executor.spin_once(0)

    def close(self) -> None:
        """Let go of the node."""
        self._executor.shutdown()
