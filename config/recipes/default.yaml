# The first recipe of the shipped models, sized for a GPU. docs/training.md explains each key.
faces:
  - folder: 300w/helen/trainset
  - folder: 300w/lfpw/trainset
  - folder: 300w/afw
    weight: 1.3
  - folder: merl_rav/trainset
    labellers: MERL-RAV
    weight: 0.75
  - folder: merl_rav/trainset_small
    labellers: MERL-RAV
    weight: 0.45
  - folder: 300w_lp  # synthetic views with model-fitted labels: wanted for their poses alone
    labellers: 300W-LP
    weight: 0.12
unlabelled:
  - folder: unlabelled_faces
    weight: 0.5
  - folder: unlabelled_web
    weight: 0.3
  - folder: fairface/train
    weight: 0.15
  - folder: smiles/train
    weight: 0.3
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
teacher:
  backbone: timm/resnet34.a1_in1k
  crop_size: 160
  steps: 10000
  batch: 64
  echoes: 2
  learning_rate: 0.0012
  weight_decay: 0.08
distilled: 0.5
design:  # as shipped; leave it out for the default design, which did better in short trials
  half_size_channels: 0
  depths: [1, 2, 2]
landmarks:
  steps: 60000
  batch: 256
  echoes: 8
  learning_rate: 0.0015
  weight_decay: 0.03
finish:
  steps: 13000
  batch: 256
  echoes: 8
  learning_rate: 0.0006
  weight_decay: 0.03
detector:
  steps: 36000
  batch: 256
  echoes: 4
  learning_rate: 0.002
  weight_decay: 0.04
verifier:
  steps: 20000
  batch: 128
  weight_decay: 0.06
faint_finds: 0.75
