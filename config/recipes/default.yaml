# The recipe of the shipped models. docs/training.md explains each key.
faces:
  - folder: 300w/helen/trainset
  - folder: 300w/lfpw/trainset
  - folder: 300w/afw
    weight: 1.3
  - folder: merl_rav/trainset
    labellers: MERL-RAV
    weight: 0.75
  - folder: 300w_lp  # synthetic views with model-fitted labels: wanted for their poses alone
    labellers: 300W-LP
    weight: 0.12
unlabelled:
  - folder: unlabelled_faces
    weight: 0.4
scenes:
  - folder: wider_face/train
    boxes: wider_face/train_bbx_gt.txt
backgrounds:
  - backgrounds/train
signals:
  head_model: head_model.npz
  smiles: smiles/train
  gaze: gaze/train
  portraits:
    - 300w/helen/trainset
    - 300w/lfpw/trainset
    - 300w/afw
    - merl_rav/trainset
    - merl_rav/trainset_small
landmarks:
  steps: 12500
  learning_rate: 0.0018
detector:
  steps: 24000
faint_finds: 4
bfloat16: false  # true is quicker on a processor with AVX-512 BF16 or AMX
compile: true  # needs a C++ compiler
