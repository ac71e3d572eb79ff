<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Fast DDS profile for a process that publishes images. The default shared-memory segment is
  smaller than one VGA frame, so best-effort frames are lost and reliable ones are late.
  Name it in FASTRTPS_DEFAULT_PROFILES_FILE, or from Kilted on in FASTDDS_DEFAULT_PROFILES_FILE.
  It adds no UDP transport: beside the one that ROS brings, that would send everything twice.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
