#include "simulator/gpu/untimed_run.h"

#include <deque>
#include <utility>

#include "simulator/gpu/gpcs.h"
#include "simulator/gpu/untimed_blocks.h"
#include "simulator/state/watchdog.h"

namespace warpsim {
namespace {

std::vector<Block*> blocksOf(const std::deque<UntimedCluster>& clusters) {
  std::vector<Block*> blocks;
  blocks.reserve(clusters.size());
  for (const UntimedCluster& cluster : clusters) {
    for (const auto& block : cluster.blocks) blocks.push_back(block.get());
  }
  return blocks;
}

}  // namespace

InstructionCounters runUntimed(Grid& grid, const GpuConfig& config, const DeviceMemory& memory,
                               const GpuOptions& options, Cycle start, Trial* trial) {
  const Launch& launch = grid.launch();
  const uint64_t places = residentClusters(config, launch.occupancy.blocksPerSm, grid.clusterBlocks());
  UntimedBlocks blocks(grid, config, memory, options, start, trial);
  // Each of its units of time is a turn of every block.
  Watchdog watchdog(2);
  uint64_t rounds = 0;
  uint64_t resumed = 0;
  std::deque<UntimedCluster> waiting;
  UntimedCluster cluster;
  while (blocks.blocksDone < launch.grid.count()) {
    if (blocks.unstarted() != 0 && waiting.size() < places) {
      blocks.start(cluster);
    } else {
      if (++resumed % waiting.size() == 0 && watchdog.isDue(++rounds, blocks.blocksDone)) {
        watchdog.visit(blocksOf(waiting), blocks.unstarted());
      }
      cluster = std::move(waiting.front());
      waiting.pop_front();
    }
    if (!blocks.run(cluster)) waiting.push_back(std::exchange(cluster, {}));
  }
  return blocks.counters;
}

}  // namespace warpsim
