# NVIDIA H100 NVL 94 GB: the SXM5's SMs, with six memory stacks and their L2.
# Checked against a few published latencies and rates: see docs/accuracy.md.
# h100.yaml lists the sources, but for these two. What is not given here is assumed to be as on the H100 SXM5.
#   mt4g             github.com/caps-tum/mt4g, sample_results/
#   h100-microbench  github.com/lomolisso/h100-microbench, experiments 04, 05 and 07
extends: h100
name: NVIDIA H100 NVL

clocks:
  sm: 1635 MHz                  # h100-microbench locks it there; the top clock is higher
  l2: 1556 MHz                  # h100-microbench

interconnect:
  partition_bandwidth: 768 B/L2 cycle  # assumed: the H100's for each slice

l2:
  size: 60 MiB                  # mt4g: a partition holds 30 MiB
  slices: 96                    # assumed: as on the H200, whose L2 has that size

dram:
  size: 94 GiB                  # assumed, from the product's name
  bandwidth: 3939 GB/s          # from the bus and h100-microbench's 2619 MHz; it reads 3.7 TB/s
  channels: 188                 # assumed: the H200's 6016-bit bus, in pseudo-channels of 32 bits
