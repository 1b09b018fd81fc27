# NVIDIA A100 SXM4 40 GB: the 80 GB part with slower HBM2. Checked against applications: see docs/accuracy.md.
# h100.yaml lists the sources. What is not given here is assumed to be as on the 80 GB part.
extends: a100
name: NVIDIA A100-SXM4-40GB

clocks:
  dram: 1215 MHz                # nvgpu-lean

dram:
  size: 40 GiB                  # nvgpu-lean
  bandwidth: 1555 GB/s          # nvgpu-lean
  latency: 242 ns               # the 80 GB part's, in DRAM's cycles; FLOPBench's kernels that wait for DRAM agree
