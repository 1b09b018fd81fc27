# A twentieth of an H100's SMs, L2 and HBM, so that a small problem loads it as one twenty times as large loads the whole.
extends: h100
name: A twentieth of an H100
sm.count: 7
l2: {size: 2.5 MiB, slices: 4}
interconnect.partition_bandwidth: 37 B/L2 cycle  # Four of the seven SMs are in one partition.
dram: {bandwidth: 167.6 GB/s, channels: 8}
