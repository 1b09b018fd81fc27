format: 1
title: H100 to H200 to B200, one change at a time
about: >-
  Each step keeps the changes before it. The steps that end in a GPU's name give the same times as that GPU's own file.
options: [--isa, ptx, --cache-control, all]

workloads:
  stream: stream.yaml
  arithmetic: arithmetic.yaml
  chase: chase.yaml

steps:
  - name: H100
  - name: HBM3e at 4.8 TB/s
    set: {clocks.dram: 3201 MHz, dram: {bandwidth: 4800 GB/s, channels: 188, size: 141 GiB}}
  - name: 60 MiB of L2 (H200)
    set: {l2: {size: 60 MiB, slices: 96}, interconnect.partition_bandwidth: 768 B/L2 cycle}
  - name: 148 SMs
    set: {sm.count: 148}
  - name: HBM3e at 7.7 TB/s
    set: {clocks.dram: 3996 MHz, dram: {bandwidth: 7672 GB/s, channels: 240, size: 180 GiB}}
  - name: 126 MiB of L2 on two dies
    set: {l2: {size: 126 MiB, slices: 192}, interconnect.partition_bandwidth: 3500 B/L2 cycle}
  - name: Longer latencies
    set:
      interconnect: {latency: 112 cycles, partition_latency: 206 L2 cycles}
      l2.latency: 118 L2 cycles
      dram.latency: 221 ns
  - name: Clocks and the SM (B200)
    set:
      compute_capability: 10.0
      clocks: {sm: 1965 MHz, l2: 1620 MHz}
      sm: {fence_latency: 20 cycles, mbarrier_latency: 52 cycles}
      pipes.fp16.lanes: 64
      tensor:
        fp64_rate: 64
        tf32_rate: 2048
        fp16_rate: 4096
        fp8_rate: 8192
        fp4_rate: 16384
        warp_share: 25 %
        warp_latency: 11 cycles
        async_latency: 7 cycles
      cluster: {gpc_sizes: "[20, 20, 18, 18, 18, 18, 18, 18]", latency: 176 cycles, signal_latency: 323 cycles}
