// What all the blocks of a launch have in common. Read-only while they run.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/gpu/launch.h"
#include "simulator/isa/instruction.h"

namespace warpsim {

class DeviceHeap;
class DeviceMemory;

/// What the GPU gives a launch.
struct LaunchResources {
  DeviceHeap* heap = nullptr;
  Address workspace = 0;  ///< For a cooperative launch's barrier.
  bool sanitize = false;
};

class Grid {
 public:
  /// The launch must outlive the grid.
  Grid(const Launch& launch, const SmConfig& sm, const DeviceMemory& memory, LaunchResources resources = {});

  [[nodiscard]] DeviceHeap& heap() const { return *resources_.heap; }
  [[nodiscard]] const LaunchResources& resources() const { return resources_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] uint32_t threadsPerBlock() const { return static_cast<uint32_t>(launch_.block.count()); }
  [[nodiscard]] uint32_t warpsPerBlock() const { return static_cast<uint32_t>(divideUp(threadsPerBlock(), warpLanes)); }
  /// What a block may address: as on hardware, up to the end of its last allocation unit.
  [[nodiscard]] uint32_t sharedBytes() const { return sharedBytes_; }
  /// Where the bytes end that the kernel declared and the launch asked for.
  [[nodiscard]] uint32_t sharedEnd() const { return sharedEnd_; }
  [[nodiscard]] const Row& threadIndices(uint32_t warp, uint32_t axis) const { return threadIndices_[3 * warp + axis]; }

  [[nodiscard]] Dim3 clusterSize() const { return launch_.cluster.value_or(Dim3{}); }
  [[nodiscard]] uint32_t clusterBlocks() const { return static_cast<uint32_t>(clusterSize().count()); }
  /// The grid, in clusters.
  [[nodiscard]] Dim3 clusters() const;
  [[nodiscard]] uint32_t rankOf(Dim3 block) const;
  /// The linear index of the block that starts as this one in order: cluster by cluster, and by rank within each.
  [[nodiscard]] uint64_t blockInTurn(uint64_t turn) const;

  // Instructions never write these, though they reach them through the same pointers as memory that they do write.
  [[nodiscard]] uint32_t* uniformWords(uint32_t rank = 0) {
    return uniformRows_[rank * code().uniformRows.size()].data();
  }
  [[nodiscard]] std::span<std::byte> parameters() { return parameters_; }

 private:
  [[nodiscard]] uint32_t valueOf(const LaunchRow& row, const SmConfig& sm, const DeviceMemory& memory,
                                 uint32_t rank) const;
  [[nodiscard]] uint32_t figureOf(LaunchValue value, const SmConfig& sm) const;
  [[nodiscard]] uint32_t clusterFigureOf(LaunchValue value, uint32_t rank) const;

  const Launch& launch_;
  const Code& code_;
  LaunchResources resources_;
  uint32_t sharedBytes_;
  uint32_t sharedEnd_;
  std::vector<std::byte> parameters_;
  std::vector<Row> uniformRows_;  ///< The code's, once for each rank in a cluster.
  std::vector<Row> threadIndices_;
};

}  // namespace warpsim
