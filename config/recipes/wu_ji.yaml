# Wu and Ji's own system. docs/papers.md has its experiments. AFW is left out, to be tested on.
faces:
  - folder: 300w/helen/trainset
  - folder: 300w/lfpw/trainset
  - folder: merl_rav/trainset  # for its turned heads
    labellers: MERL-RAV
    weight: 0.1
scenes:
  - folder: wider_face/train
    boxes: wider_face/train_bbx_gt.txt
backgrounds:
  - backgrounds/train
detector:
  steps: 45000
patch_detectors:
  features: dbm
  classifier: network
  layers: [1000, 1000, 800]
shape_model:
  x: binary
  h1: 100
  factors: 64
  h2: 300
  head_model: head_model.npz  # in place of Multi-PIE's pairs of a posed and a frontal shape
shape_model_epochs: 12
views: 1
faint_finds: 4
scored_scenes: 30
