# Goes on --from the models of default.yaml, and teaches their landmark network a larger crop.
# The other networks stay as they are. Sized for a processor.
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
  gaze_network:
    steps: 0
design:
  large_crop_size: 160
  half_size_channels: 0
  depths: [1, 2, 2]
landmarks:
  steps: 200
  learning_rate: 0.0003
  weight_decay: 0.03
finish:
  steps: 1200
  learning_rate: 0.0004
  weight_decay: 0.03
detector:
  steps: 0
verifier:
  steps: 0
faint_finds: 0.75
