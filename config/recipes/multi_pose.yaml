# The multiple-pose paper's own system. docs/papers.md has its experiments.
faces:
  - folder: 300w/helen/trainset
  - folder: 300w/lfpw/trainset
  - folder: 300w/afw
scenes:
  - folder: wider_face/train
    boxes: wider_face/train_bbx_gt.txt
backgrounds:
  - backgrounds/train
detector:
  steps: 45000
hog_cascade:
  poses: 7
  cells: [20, 16, 12, 8, 6, 4]
shape_model:
  x: none
views: 16
scored_scenes: 300
