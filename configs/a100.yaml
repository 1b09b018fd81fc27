# NVIDIA A100 SXM4 80 GB. Checked against published microbenchmarks: see docs/accuracy.md.
# h100.yaml lists the sources. What is not given here is assumed to be as on the H100.
extends: h100
name: NVIDIA A100-SXM4-80GB
compute_capability: 8.0

clocks:
  sm: 1410 MHz                  # nvgpu-lean: the top clock
  l2: 1275 MHz                  # assumed
  max_l2_ratio: 0.96            # FLOPBench: atomics on one line imply 1050 MHz when the SMs run at 1095
  dram: 1593 MHz                # nvgpu-lean

sm:
  count: 108                    # nvgpu-lean

pipes:
  fp32: {lanes: 64}             # guide
  fp64: {lanes: 32, latency: 10 cycles}  # lanes: guide; latency: ptxas's stall counts

shared:
  size: 164 KiB                 # occupancy
  carve_outs: [0 KiB, 8 KiB, 16 KiB, 32 KiB, 64 KiB, 100 KiB, 132 KiB, 164 KiB]  # occupancy

l1:
  size: 192 KiB                 # nvgpu-lean
  latency: 33 cycles            # gpu-benches

tensor:
  fp64_rate: 64                 # nvgpu-lean, as are the next four
  tf32_rate: 512
  fp16_rate: 1024
  fp8_rate: 2048
  fp4_rate: 4096
  warp_share: 100 %             # nvgpu-lean: m16n8k16 every 8 cycles

interconnect:
  latency: 70 cycles            # gpu-benches: an L2 hit takes 206 cycles; the split is assumed
  read_bandwidth: 64 B/cycle    # assumed
  partition_latency: 130 L2 cycles  # gpu-benches: a chase takes 390 cycles in a nearly full L2, and 550 beyond it
  partition_bandwidth: 512 B/L2 cycle  # gpu-benches: writes to L2, half of which cross, reach 2.4 TB/s

l2:
  size: 40 MiB                  # nvgpu-lean
  slices: 80                    # nvgpu-lean
  latency: 90 L2 cycles         # the rest of the 206 cycles above
  merged_reads: 1               # gpu-benches: SMs that read the same lines get no more than L2's rate
  slice_read_bandwidth: 54 B/L2 cycle  # gpu-benches: rereading L2 reaches 5.4 TB/s

dram:
  size: 80 GiB                  # nvgpu-lean
  bandwidth: 2039 GB/s          # nvgpu-lean
  latency: 185 ns               # from the same two figures
  overhead: 8 %                 # gpu-benches reaches 1879 GB/s
  channels: 80                  # nvgpu-lean: a 5120-bit bus, in pseudo-channels of 64 bits

launch:
  start_time: 1.7 us            # FLOPBench: an empty kernel takes 2.6 us under Nsight Compute

host:
  link_bandwidth: 25 GB/s       # assumed, for PCIe 4 x16
