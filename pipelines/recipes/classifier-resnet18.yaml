# A plain ResNet-18 as a baseline, with a stricter check of the data.
data:
  max_unusable_share: 0.01
  expectations:
    - type: expect_column_values_to_be_between
      kwargs: {column: short_side, min_value: 64, mostly: 0.99}
model:
  baseline: resnet18.a1_in1k
