"""The ROS 2 nodes and their messages."""
