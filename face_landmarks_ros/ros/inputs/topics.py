"""What the inputs share: finding a topic's name, and subscribing to it cheaply."""

import re
import sys
from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from face_landmarks_ros.ros.spinning import Direct


def unless_remapped(node: Node, name: str, otherwise: str) -> str:
    """The topic that ``name`` is remapped to, or else ``otherwise``."""
    resolved: str = node.resolve_topic_name(name)
    changed = resolved != node.resolve_topic_name(name, only_expand=True)
    # A rule such as camera_info:=/camera_info changes nothing, and shows only in the arguments.
    named = any(re.match(rf"(\w+:)?{name}:=", argument) for argument in sys.argv)
    return resolved if changed or named else otherwise


def publishers_of(node: Node, topic: str, type_name: str) -> list[Any]:
    """What the graph knows of each publisher of one type on a topic."""
    return [p for p in node.get_publishers_info_by_topic(topic) if p.topic_type == type_name]


def subscribe(
    node: Node,
    kind: Any,
    topic: str,
    callback: Callable[[bytes, dict[str, Any]], None],
    qos: QoSProfile,
) -> Subscription:
    """The callback gets each message still serialised, with the middleware's facts about it."""
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        kind, topic, Direct(callback), qos, event_callbacks=quiet, raw=True
    )
