<?xml version="1.0"?>
<launch>
  <arg name="source" description="A video, a picture, a folder of pictures, or a webcam's number"/>
  <arg name="rviz" default="$(eval 'bool(shutil.which(&quot;rviz2&quot;))' shutil)"
       description="Show the result in RViz; by default, if it is installed"/>

  <!-- First, so that if it was asked for and is missing, no node has been started. -->
  <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
        args="-d $(find-pkg-share face_landmarks_ros)/config/face_landmarks.rviz"/>
  <node pkg="face_landmarks_ros" exec="replay_node" name="replay" output="screen"
        on_exit="shutdown">
    <param name="source" value="$(var source)" type="str"/>
    <param name="loop" value="true"/>
  </node>
  <include file="$(find-pkg-share face_landmarks_ros)/launch/camera.launch.xml"/>
</launch>
