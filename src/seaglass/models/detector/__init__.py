"""CGDU-DETR: RT-DETR with the CG-Net backbone and DySample upsampling."""
