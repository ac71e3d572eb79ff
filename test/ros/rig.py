"""The real node in another process, with a camera and listeners in this one."""

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from face_landmarks_ros.ros.messages import image_message, read_landmarks

RELIABLE = QoSProfile(depth=1)
BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def listen(ros, kind, topic, *, wait=True):
    """A list that fills with a topic's messages."""
    messages = []
    subscription = ros.node.create_subscription(kind, topic, messages.append, 500)
    if wait:
        ros.wait(subscription.get_publisher_count, topic)
    return messages


def call(ros, kind, service, **fields):
    client = ros.node.create_client(kind, service)
    ros.wait(client.service_is_ready, service)
    ros.spin(0.2)  # the server has yet to discover the client
    future = client.call_async(kind.Request(**fields))
    ros.wait(future.done, f"an answer from {service}")
    return future.result()


def as_message(fields):
    values = vars(fields).copy()
    data = values.pop("data")
    message = Image(**values)
    message.data.frombytes(data)
    return message


class Rig:
    def __init__(self, ros, log, *arguments, **parameters):
        self.ros, self._log, self.sent = ros, log, 0
        self.faces = f"{ros.namespace}/faces"
        self.camera = None
        with log.open("wb") as file:
            self.process = ros.start(
                "landmarks_node", *arguments, log=file, **{"hri_namespace": self.faces} | parameters
            )
        self.results = listen(ros, PointCloud2, "face_landmarks/landmarks", wait=False)
        self._diagnostics = listen(ros, DiagnosticArray, "/diagnostics", wait=False)

    @property
    def log(self):
        return self._log.read_text()

    def connect(self, topic="image", kind=Image, qos=RELIABLE):
        """Start the camera, in place of any earlier one."""
        if self.camera:
            self.ros.node.destroy_publisher(self.camera)
        self.camera = self.ros.node.create_publisher(kind, topic, qos)
        self.ros.wait(self.camera.get_subscription_count, "the node to subscribe")
        self.ros.spin(0.3)
        return self

    def send(self, frame):
        """Publish pixels or a message, stamped as the next frame of 30 a second."""
        message = frame if hasattr(frame, "header") else image_message(Header(), frame)
        self.sent += 1
        stamp = Time(seconds=100 + self.sent / 30).to_msg()
        message.header = Header(stamp=stamp, frame_id="optical")
        self.camera.publish(message)
        return message.header

    def show(self, frame, times=1):
        """Send a frame, again if the connection drops it, and return the answer's arrays."""
        for _ in range(times):
            for _ in range(10):
                header = self.send(frame)
                if self.ros.spin(
                    1.5, lambda h=header: self.results and self.results[-1].header == h
                ):
                    break
            else:
                raise AssertionError(f"no answer; the log says:\n{self.log}")
        return read_landmarks(self.results[-1])

    def show_until(self, frame, condition):
        for _ in range(200):
            arrays = self.show(frame)
            if self.ros.spin(0.03, condition):
                return arrays
        raise AssertionError(f"the condition never held; the log says:\n{self.log}")

    def status(self, condition, seconds=30):
        """Wait for a diagnostic status that meets a condition."""

        def matches():
            for status in (each for array in self._diagnostics for each in array.status):
                facts = {pair.key: pair.value for pair in status.values}
                facts |= {"message": status.message, "level": status.level}
                if status.name.startswith(self.ros.namespace) and condition(facts):
                    return facts
            return None

        self.ros.wait(matches, "a diagnostic status", seconds)
        return matches()

    def set(self, **values):
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return call(
            self.ros, SetParameters, "face_landmarks/set_parameters", parameters=parameters
        ).results[0]
