<?xml version="1.0"?>
<launch>
  <arg name="image" default="image" description="The camera's image topic"/>
  <arg name="transport" default="auto" description="auto, raw or compressed"/>
  <arg name="namespace" default="/" description="The node's namespace"/>
  <arg name="hri_namespace" default="/humans/faces" description="Where the REP-155 topics go"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="parameters" default="$(find-pkg-share face_landmarks_ros)/config/face_landmarks.yaml"
       description="A parameter file"/>

  <node pkg="face_landmarks_ros" exec="landmarks_node" name="face_landmarks"
        namespace="$(var namespace)" output="screen">
    <param from="$(var parameters)"/>
    <param name="transport" value="$(var transport)"/>
    <param name="hri_namespace" value="$(var hri_namespace)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
  </node>
</launch>
