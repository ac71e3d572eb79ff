<?xml version="1.0"?>
<!-- One node per camera, each in its own namespace. Copy a group for each further camera. -->
<launch>
  <arg name="front_image" default="/front/image_raw" description="The first camera's topic"/>
  <arg name="rear_image" default="/rear/image_raw" description="The second camera's topic"/>

  <group>
    <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml">
      <arg name="namespace" value="/front"/>
      <arg name="image" value="$(var front_image)"/>
      <arg name="hri_namespace" value="/front/humans/faces"/>
    </include>
  </group>
  <group>
    <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml">
      <arg name="namespace" value="/rear"/>
      <arg name="image" value="$(var rear_image)"/>
      <arg name="hri_namespace" value="/rear/humans/faces"/>
    </include>
  </group>
</launch>
