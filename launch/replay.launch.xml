<?xml version="1.0"?>
<launch>
  <arg name="source" description="A video, a picture, a folder of pictures, or a webcam's number"/>
  <arg name="rviz" default="true" description="Show the result in RViz"/>

  <node pkg="face_landmarks_ros" exec="replay_node" name="replay" output="screen">
    <param name="source" value="$(var source)"/>
    <param name="loop" value="true"/>
  </node>
  <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml"/>
  <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
        args="-d $(find-pkg-share face_landmarks_ros)/config/face_landmarks.rviz"/>
</launch>
