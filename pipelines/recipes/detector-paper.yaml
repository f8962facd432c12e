# The settings of the CGDU-DETR paper's Table 3. It needs a GPU.
profile: gpu
data:
  image_size: 640
model:
  preset: paper
  class_loss: varifocal
  one_to_many: false
train:
  epochs: 300
  batch_size: 4
  rounds: 60
  optimizer: sgd
  learning_rate: 0.01
  # The paper gives neither of these.
  weight_decay: 0.0005
  clip_gradients: 10
