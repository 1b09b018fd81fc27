#include "simulator/state/grid.h"

#include <bit>
#include <cmath>

#include "simulator/state/device_memory.h"
#include "simulator/state/transfer.h"

namespace warpsim {

Grid::Grid(const Launch& launch, const SmConfig& sm, const DeviceMemory& memory, LaunchResources resources)
    : launch_(launch),
      code_(*launch.kernel->code),
      resources_(resources),
      sharedBytes_(static_cast<uint32_t>(roundUp(code().dynamicSharedOffset + launch.dynamicSharedBytes, lineBytes)) +
                   code().sharedBytesAfter),
      sharedEnd_(launch.dynamicSharedBytes != 0 ? code().dynamicSharedOffset + launch.dynamicSharedBytes
                                                : code().staticSharedEnd),
      parameters_(launch.parameters),
      threadIndices_(size_t{3} * warpsPerBlock()) {
  if (code().sharedBytesAfter != 0) sharedEnd_ = sharedBytes_;
  parameters_.resize(roundUp(parameters_.size(), MemoryOperation::maxBytes));  // Machine code reads whole vectors.
  for (uint32_t rank = 0; rank < clusterBlocks(); ++rank) {
    const auto rows = uniformRows_.insert(uniformRows_.end(), code().uniformRows.begin(), code().uniformRows.end());
    for (const LaunchRow& row : code().launchRows) rows[row.row].fill(valueOf(row, sm, memory, rank));
  }
  for (uint32_t thread = 0; thread < threadsPerBlock(); ++thread) {
    const Dim3 position = launch.block.position(thread);
    Row* rows = &threadIndices_[size_t{3} * (thread / warpLanes)];
    rows[0][thread % warpLanes] = position.x;
    rows[1][thread % warpLanes] = position.y;
    rows[2][thread % warpLanes] = position.z;
  }
}

Dim3 Grid::clusters() const {
  const Dim3 size = clusterSize();
  return {launch_.grid.x / size.x, launch_.grid.y / size.y, launch_.grid.z / size.z};
}

uint32_t Grid::rankOf(Dim3 block) const {
  const Dim3 size = clusterSize();
  return block.x % size.x + size.x * (block.y % size.y + size.y * (block.z % size.z));
}

uint64_t Grid::blockInTurn(uint64_t turn) const {
  if (!launch_.cluster) return turn;
  const Dim3 size = clusterSize();
  const Dim3 cluster = clusters().position(turn / size.count());
  const Dim3 within = size.position(turn % size.count());
  const uint64_t row = cluster.y * size.y + within.y + uint64_t{launch_.grid.y} * (cluster.z * size.z + within.z);
  return cluster.x * size.x + within.x + launch_.grid.x * row;
}

uint32_t Grid::valueOf(const LaunchRow& row, const SmConfig& sm, const DeviceMemory& memory, uint32_t rank) const {
  if (row.value == LaunchValue::Parameter) return readPiece(&parameters_.at(row.offset), row.form);
  if (row.value == LaunchValue::Constant) return readPiece(memory.translate(row.offset), row.form);
  return static_cast<uint32_t>(
      (row.value >= LaunchValue::ClusterDimX ? clusterFigureOf(row.value, rank) : figureOf(row.value, sm)) +
      row.offset);
}

uint32_t Grid::clusterFigureOf(LaunchValue value, uint32_t rank) const {
  if (value == LaunchValue::ClusterBlocks) return clusterBlocks();
  if (value == LaunchValue::ClusterRank) return rank;
  if (value == LaunchValue::IsExplicitCluster) return launch_.cluster ? 1 : 0;
  if (value == LaunchValue::SharedBase) return rank << clusterRankShift;
  const uint32_t index = static_cast<uint32_t>(value) - static_cast<uint32_t>(LaunchValue::ClusterDimX);
  const Dim3 vector = std::array{clusterSize(), clusterSize(), clusters(), clusterSize().position(rank)}.at(index / 3);
  const uint32_t figure = std::array{vector.x, vector.y, vector.z}.at(index % 3);
  if (index / 3 != 1) return figure;
  // Machine code truncates its product with a block's index.
  const float nearest = 1.0F / static_cast<float>(figure);
  return std::bit_cast<uint32_t>(double{nearest} * figure < 1 ? std::nextafter(nearest, 1.0F) : nearest);
}

uint32_t Grid::figureOf(LaunchValue value, const SmConfig& sm) const {
  switch (value) {
    case LaunchValue::BlockDimX: return launch_.block.x;
    case LaunchValue::BlockDimY: return launch_.block.y;
    case LaunchValue::BlockDimZ: return launch_.block.z;
    case LaunchValue::GridDimX: return launch_.grid.x;
    case LaunchValue::GridDimY: return launch_.grid.y;
    case LaunchValue::GridDimZ: return launch_.grid.z;
    case LaunchValue::GridId: return static_cast<uint32_t>(launch_.id);
    case LaunchValue::DynamicSharedBytes: return launch_.dynamicSharedBytes;
    case LaunchValue::TotalSharedBytes: return sharedBytes_;
    case LaunchValue::SmCount: return sm.count;
    case LaunchValue::MaxWarps: return static_cast<uint32_t>(roundUp(sm.maxWarps, sm.subCores));
    case LaunchValue::GridWorkspaceLow: return static_cast<uint32_t>(resources_.workspace);
    case LaunchValue::GridWorkspaceHigh: return static_cast<uint32_t>(resources_.workspace >> 32);
    default: return 0;
  }
}

}  // namespace warpsim
