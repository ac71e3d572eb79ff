# The parameters of landmarks_node, at their defaults; docs/node.md explains each.
# The launch files' arguments take the place of transport and hri_namespace.
/**:
  ros__parameters:
    model: ""
    starts: 5
    refine: true
    large_crop: photos
    min_score: 0.7
    min_face_size: 0
    max_faces: 100
    rotation: 0
    field_of_view: 60.0
    threads: 1
    provider: "cpu"
    detect_interval: 0.25
    fit_interval: 0.5
    smoothing: 1.0
    memory: 1.0
    autostart: true
    transport: "auto"
    max_rate: 0.0
    draw_candidates: false
    hri_namespace: "/humans/faces"
    aligned_size: 128
    aligned_template: "dlib"
