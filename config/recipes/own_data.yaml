# The least that trains every model. Paths are under --data; docs/training.md explains each key.
faces:
  - folder: faces  # pictures with .pts files, or with one imglab .xml or COCO .json file
backgrounds:
  - backgrounds  # pictures without faces, at best from where the robot works
landmarks:
  steps: 36000
detector:
  steps: 45000
verifier:
  steps: 20000
faint_finds: 0.75
