title: Coalescing
summary: Memory moves in sectors, so a warp should read neighbouring addresses
order: 2

text: |
  Global memory moves in aligned sectors of 32 bytes. When a warp loads, the hardware gathers its 32 addresses, and
  fetches each sector that any of them touches: all of it, however little is wanted.

  In this kernel each thread loads one 4-byte float at a time:

      sum += in[item * stride + offset];

  Neighbouring threads have neighbouring items. A stride of 1 reads an array. A stride of 8 reads one field from each of
  an array of 32-byte structures. The threads want the same number of bytes at every stride.

gpu:
  sms: 2
  set: {launch.start_time: 0, launch.end_time: 0}

parameters:
  rounds: {value: 16, meaning: loads by each thread}
  block: {value: 256, meaning: threads in a block}

let:
  threads: sms * ceil(2048 / block) * block
  wanted: threads * rounds * 4

question:
  ask: The stride grows from 1 to 32. How many bytes then come from DRAM?
  choices:
    - {text: The same as before., right: "near(waste, 1)"}
    - {text: 8 times as many., right: "near(waste, 8)"}
    - {text: 16 times as many., right: "near(waste, 16)"}
    - {text: 32 times as many., right: "near(waste, 32)"}

experiments:
  strided:
    title: Neighbouring threads read further and further apart
    vary: {stride: [1, 2, 4, 8, 16, 32]}
    let: {offset: 0, shuffle: 0}
    buffers: &buffers
      data: {type: f32, count: $(threads * rounds * stride + offset + 1), fill: random}
      out:
        type: f32
        count: $(threads)
        check: sum(data[(r * threads + (i ^ shuffle)) * stride + offset] for r in range(rounds))
    launches: &launches
      - kernel: gather
        grid: $(threads // block)
        block: $(block)
        args: [data, out, {i32: $(rounds)}, {i32: $(stride)}, {i32: $(offset)}, {i32: $(shuffle)}]
    measure: &measure
      sectors: >
        metric("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum")
        / metric("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum")
      fetched: metric("dram__bytes_read.sum") / wanted
    columns: {stride: Stride, sectors: Sectors per load, fetched: DRAM bytes per wanted byte, time: Time (us)}
    plots:
      - {x: stride, y: time, kind: bars}

  order:
    title: At stride 1, other orders and alignments
    let: {stride: 1, offset: 0, shuffle: 0}
    requires: [block % 32 == 0]
    cases:
      in order: {}
      reversed: {let: {shuffle: 31}}
      shifted by 1: {let: {offset: 1}}
      shifted by 8: {let: {offset: 8}}
    buffers: *buffers
    launches: *launches
    measure: *measure
    columns: {case: A warp's addresses, sectors: Sectors per load, fetched: DRAM bytes per wanted byte, time: Time (us)}

figures:
  dense: strided(stride=1)
  sparse: strided(stride=8)
  waste: strided(stride=32).fetched / dense.fetched
  shifted: order(case="shifted by 1")

explanation:
  - claim: Time follows the sectors that are moved, not the bytes that are wanted.
    holds: sparse.sectors > dense.sectors and near(sparse.time / dense.time, sparse.sectors / dense.sectors, 0.35)
    because: |
      At stride 1 a warp's 128 bytes fill $(dense.sectors) sectors. At stride 8 they lie in $(sparse.sectors), so DRAM
      sends $(sparse.fetched) bytes for each that is used, and the kernel takes $(sparse.time / dense.time) times as
      long. That is why a structure of arrays usually beats an array of structures.
  - claim: The waste stops growing once each thread has a whole fetch to itself.
    holds: strided(stride=32).sectors == sparse.sectors and near(waste, gpu.l2.fetch_size / 4)
    because: |
      From stride 8 on, a load touches $(sparse.sectors) sectors. But a miss in L2 fetches $(gpu.l2.fetch_size) bytes, so
      at stride 32 DRAM sends $(waste) times the bytes of stride 1, and no wider stride sends more. It takes
      $(strided(stride=32).time) us, and stride 8 takes $(sparse.time).
  - claim: The order of threads within a warp does not matter.
    holds: order(case="reversed").sectors == order(case="in order").sectors
    because: Reversed, they touch the same $(order(case="reversed").sectors) sectors. Only the set of addresses counts.
  - claim: Misalignment costs a sector for each load, but hardly any DRAM traffic.
    holds: shifted.sectors == order(case="in order").sectors + 1 and shifted.fetched < 1.1
    because: |
      Shifted by one float, a load straddles $(shifted.sectors) sectors. The next warp wants the rest of the extra
      sector, and the caches share it between them, so DRAM sends $(100 * shifted.fetched)% of the wanted bytes.

exercises:
  - A kernel reads one field of structures of three floats. Predict the sectors. Try `--param stride=3`.
  - What does a warp pay when all its threads read one address? Try `--param stride=0,1`.
  - Which strides gain from `--set dram.bandwidth=6704GB/s`? Can hardware make up for the layout?
