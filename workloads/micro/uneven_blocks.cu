// Grids whose blocks differ in their work, or wait for each other: what sampling must not take for a steady state.
// Each thread sums a run of scattered table entries, as a row of a sparse matrix would.
#include "../common/workload.h"

using namespace workload;

constexpr unsigned kBlock = 128;
constexpr uint32_t kTableMask = (1 << 22) - 1;

__host__ __device__ inline uint32_t placeOf(uint32_t thread, uint32_t step) {
  return (thread / 8 * 2654435761U + step * 40503U) * 8 + thread % 8 & kTableMask;
}

__device__ uint32_t sumRun(const uint32_t* table, uint32_t thread, uint32_t length) {
  uint32_t sum = 0;
  for (uint32_t step = 0; step < length; ++step) sum = sum * 3 + table[placeOf(thread, step)];
  return sum;
}

__global__ void sumRuns(const uint32_t* table, const uint32_t* lengths, uint32_t* sums) {
  const uint32_t thread = blockIdx.x * kBlock + threadIdx.x;
  sums[thread] = sumRun(table, thread, lengths[thread / 32]);
}

/// Blocks take tickets, and each waits until the block that is `reach` tickets ahead of it has finished.
__global__ void sumRunsInChain(const uint32_t* table, const uint32_t* lengths, uint32_t* sums, uint32_t* tickets,
                               volatile uint32_t* depths, uint32_t reach) {
  __shared__ uint32_t ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
  __syncthreads();
  const uint32_t thread = ticket * kBlock + threadIdx.x;
  sums[thread] = sumRun(table, thread, lengths[thread / 32]);
  if (threadIdx.x != 0) return;
  uint32_t depth = 0;
  while (ticket >= reach && (depth = depths[ticket - reach]) == 0) {
  }
  depths[ticket] = depth + 1;
}

enum class Pattern { Even, Rising, Falling, Step, Skewed, SlowEarly, SlowLate, Chained };

static uint32_t lengthOf(Pattern pattern, uint32_t warp, uint32_t warps, uint32_t length) {
  const double position = (warp + 0.5) / warps;
  const uint32_t block = warp / (kBlock / 32);
  const uint32_t hash = (warp ^ warp >> 7) * 2654435761U;
  switch (pattern) {
    case Pattern::Rising: return 1 + 2 * length * position;
    case Pattern::Falling: return 1 + 2 * length * (1 - position);
    case Pattern::Step: return position < 0.6 ? length / 2 : 2 * length;
    case Pattern::Skewed: return std::min(length / 3.0 * std::pow((hash + 1.0) / 4294967296.0, -0.67), 200.0 * length);
    case Pattern::SlowEarly: return position > 0.1 && position < 0.12 && block % 401 == 0 ? 400 * length : length;
    case Pattern::SlowLate: return position > 0.85 && position < 0.87 && block % 401 == 0 ? 200 * length : length;
    default: return length;
  }
}

static void runPoint(Run& run) {
  const auto pattern = run.choice<Pattern>("pattern", {{"even", Pattern::Even},
                                                       {"rising", Pattern::Rising},
                                                       {"falling", Pattern::Falling},
                                                       {"step", Pattern::Step},
                                                       {"skewed", Pattern::Skewed},
                                                       {"slow_early", Pattern::SlowEarly},
                                                       {"slow_late", Pattern::SlowLate},
                                                       {"chained", Pattern::Chained}});
  const uint32_t blocks = run.integer("blocks", 1, 1 << 22), length = run.integer("length", 1, 1 << 16);
  const uint32_t reach = run.integer("reach");
  std::vector<uint32_t> entries(kTableMask + 1), lengths(blocks * (kBlock / 32));
  for (uint32_t index = 0; index < entries.size(); ++index) entries[index] = index * 7 + 1;
  for (uint32_t warp = 0; warp < lengths.size(); ++warp)
    lengths[warp] = lengthOf(pattern, warp, lengths.size(), length);
  DeviceArray<uint32_t> table(entries), deviceLengths(lengths), sums(size_t{blocks} * kBlock), tickets(1),
      depths(blocks);
  run.measure([&] {
    if (pattern != Pattern::Chained) {
      return run.launch("sumRuns", {blocks, kBlock}, sumRuns, table.data(), deviceLengths.data(), sums.data());
    }
    tickets.clear();
    depths.clear();
    run.launch("sumRunsInChain", {blocks, kBlock}, sumRunsInChain, table.data(), deviceLengths.data(), sums.data(),
               tickets.data(), depths.data(), reach);
  });
  run.expectSampled(sums, [&](size_t thread) {
    uint32_t sum = 0;
    for (uint32_t step = 0; step < lengths[thread / 32]; ++step) sum = sum * 3 + entries[placeOf(thread, step)];
    return sum;
  });
  if (pattern == Pattern::Chained) run.expectEach(depths, [&](size_t ticket) { return ticket / reach + 1; });
  run.figure("ns_per_block", run.nanoseconds() / blocks);
}

int main(int argc, char** argv) {
  return runWorkload(
      argc, argv, "uneven_blocks", runPoint,
      {{"pattern", "even,rising,falling,step,skewed,slow_early,slow_late,chained", "how the blocks differ"},
       {"blocks", "256", "of 128 threads"},
       {"length", "8", "entries that an ordinary thread sums"},
       {"reach", "128", "how many blocks back a chained block waits"}});
}
