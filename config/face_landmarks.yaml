# The parameters of landmarks_node, at their defaults. Most can change while it runs.
# The launch files' arguments take the place of transport and hri_namespace.
/**:
  ros__parameters:
    # A folder made by 'face-landmarks train'. Empty for the shipped models. Read once.
    model: ""

    # Starting poses tried on a new face. 3 or more find rolled heads, 7 those lying down. 1 to 7.
    starts: 5

    # Refine the points in the RBM shape model: more exact, slower.
    refine: true

    # The least score of a new face. Lower finds more, false ones too. 0 to 1.
    min_score: 0.75

    # The narrowest face looked for, in pixels; doubling it quarters the search. 0 means 32, or 1/40
    # of the image's longer side if that is more. 0 to 4096.
    min_face_size: 0

    # The most faces reported in one image. 1 to 1000.
    max_faces: 100

    # Degrees to turn the image clockwise to make it upright. Results stay in the coordinates of the
    # image as it came. One of 0, 90, 180, 270.
    rotation: 0

    # Degrees across the image's width, for head pose when the camera is not calibrated. 1 to 170.
    field_of_view: 60.0

    # Threads for the ONNX graphs. 1 to 64. Read once.
    threads: 1

    # The ONNX Runtime provider. All but cpu need a build of ONNX Runtime that has them. One of cpu,
    # cuda, tensorrt, openvino. Read once.
    provider: "cpu"

    # Seconds in which the whole image is searched once for new faces. Longer costs less. 0 to 10.
    detect_interval: 0.25

    # Strength of the smoothing: more is steadier but lags. 0 is off. 0 to 10.
    smoothing: 1.0

    # Seconds for which a hidden face keeps its id, at some cost. 0 to 10.
    memory: 1.0

    # Configure and activate at once. Turn it off under a lifecycle manager. Read once.
    autostart: true

    # Read 'image' (raw) or 'image/compressed'. auto takes raw if anything publishes it. One of
    # auto, raw, compressed.
    transport: "auto"

    # The most frames processed in a second. 0 is no cap. 0 to 1000.
    max_rate: 0.0

    # Draw each face's losing candidates, with their scores, in the debug image.
    draw_candidates: false

    # Where the REP-155 topics go. Give each camera its own. Empty turns them off. Read once.
    hri_namespace: "/humans/faces"
