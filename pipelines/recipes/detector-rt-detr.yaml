# RT-DETR-R18, the baseline that CGDU-DETR is measured against.
model:
  preset: paper
  backbone: resnet18
  upsampler: nearest
