# The recipe of the shipped models. docs/training.md explains each key.
faces:
  - folder: 300w/helen/trainset
  - folder: 300w/lfpw/trainset
  - folder: 300w/afw
    weight: 1.3
  - folder: merl_rav/trainset
    weight: 0.75
  - folder: 300w_lp  # synthetic views with model-fitted labels: wanted for their poses alone
    weight: 0.15
scenes:
  - folder: wider_face/train
    boxes: wider_face/train_bbx_gt.txt
backgrounds:
  - backgrounds/train
landmarks:
  steps: 42000
detector:
  steps: 36000
bfloat16: true  # set to false on a processor without AVX-512 BF16 or AMX
compile: true  # needs a C++ compiler
