<?xml version="1.0"?>
<launch>
  <arg name="image" default="image" description="The camera's image topic"/>
  <arg name="camera_info" default="unset"
       description="The calibration's topic, if it is not beside the image topic"/>
  <arg name="depth" default="depth" description="A depth image that is registered to the image"/>
  <arg name="namespace" default="/" description="The node's namespace"/>
  <arg name="parameters" default="$(find-pkg-share face_landmarks_ros)/config/face_landmarks.yaml"
       description="A parameter file. Those of the next three that are given override it"/>
  <arg name="transport" default="unset" description="auto, raw or compressed"/>
  <arg name="hri_namespace" default="unset" description="Where the REP-155 topics go"/>
  <arg name="use_sim_time" default="unset" description="Follow /clock"/>

  <!-- A param or remap tag takes no condition. So an argument that was not given goes to the
       name "unused", which the node ignores. -->
  <node pkg="face_landmarks_ros" exec="landmarks_node" name="face_landmarks"
        namespace="$(var namespace)" output="screen">
    <param from="$(var parameters)"/>
    <param name="$(if $(equals $(var transport) unset) unused transport)"
           value="$(var transport)"/>
    <param name="$(if $(equals $(var hri_namespace) unset) unused hri_namespace)"
           value="$(var hri_namespace)"/>
    <param name="$(if $(equals $(var use_sim_time) unset) unused use_sim_time)"
           value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="$(if $(equals $(var camera_info) unset) unused camera_info)"
           to="$(var camera_info)"/>
  </node>
</launch>
