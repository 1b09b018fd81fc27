# NVIDIA H200 SXM 141 GB: the H100's SMs, with more L2 and HBM3e. Not checked against hardware.
# h100.yaml lists the sources. What is not given here is assumed to be as on the H100.
extends: h100
name: NVIDIA H200

clocks:
  dram: 3201 MHz                # nvgpu-lean

interconnect:
  partition_bandwidth: 768 B/L2 cycle  # assumed: the H100's for each slice

l2:
  size: 60 MiB                  # nvgpu-lean; ml-engineering lists 50
  slices: 96                    # nvgpu-lean

dram:
  size: 141 GiB                 # nvgpu-lean
  bandwidth: 4800 GB/s          # nvgpu-lean
  channels: 188                 # nvgpu-lean: a 6016-bit bus, here in pseudo-channels of 32 bits
