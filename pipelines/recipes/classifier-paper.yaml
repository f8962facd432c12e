# The schedule of the blur classifier's paper: 200 epochs of cross-entropy on clean images at 5e-5,
# halved every 50, then 60 of A-Softmax on degraded ones at 1e-6, halved every 20. It needs a GPU.
profile: gpu
data:
  image_size: 256
model:
  preset: paper
  a_softmax_start: 0.769
  label_smoothing: 0
  frozen_stages: 0
train:
  epochs: 260
  batch_size: 16
  rounds: 52
  optimizer: adam
  learning_rate: 5e-5
  pretrained_rate_share: 1
  weight_decay: 0
  warm_up_share: 0
  average_share: 0
  rate_steps: {0.192: 0.5, 0.385: 0.25, 0.577: 0.125, 0.769: 0.02, 0.846: 0.01, 0.923: 0.005}
  augmentation: right_angles
  clean_share: 0.769
