# The GPU of an NVIDIA GH200 480GB: the H100's SMs, with six stacks of HBM3.
# Checked against published microbenchmarks: see docs/accuracy.md.
# h100.yaml lists the sources. What is not given here is assumed to be as on the H100.
extends: h100
name: NVIDIA GH200 480GB

interconnect:
  partition_bandwidth: 768 B/L2 cycle  # assumed: the H100's for each slice

l2:
  size: 60 MiB                  # gpu-benches: latency rises at 30 and at 60 MiB
  slices: 96                    # assumed: as on the H200, whose L2 has that size

dram:
  size: 96 GiB                  # assumed: six of the H100's 16 GiB stacks
  bandwidth: 4023 GB/s          # from the bus and its clock; gpu-benches reaches 3889 GB/s
  overhead: 3 %                 # from those two
  channels: 192                 # assumed: a 6144-bit bus, in pseudo-channels of 32 bits

host:
  link_bandwidth: 450 GB/s      # assumed, for NVLink to the Grace CPU
