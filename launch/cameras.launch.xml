<?xml version="1.0"?>
<!-- One node per camera, each in its own namespace. Copy the last group for each further camera. -->
<launch>
  <arg name="front_image" default="/front/image_raw" description="The first camera's topic"/>
  <arg name="rear_image" default="/rear/image_raw" description="The second camera's topic"/>

  <group>
    <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml">
      <arg name="namespace" value="/front"/>
      <arg name="image" value="$(var front_image)"/>
    </include>
  </group>
  <group>
    <!-- Two lists on one topic would undo each other. The faces' own topics stay where libhri
         reads them, since no two nodes give the same id. -->
    <set_remap from="/humans/faces/tracked" to="/rear/humans/faces/tracked"/>
    <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml">
      <arg name="namespace" value="/rear"/>
      <arg name="image" value="$(var rear_image)"/>
    </include>
  </group>
</launch>
