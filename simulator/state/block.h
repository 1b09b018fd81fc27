// The architectural state of one block: its warps, shared memory and barriers.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "simulator/hot_memory.h"
#include "simulator/state/grid.h"
#include "simulator/state/shared_sanitizer.h"
#include "simulator/state/warp.h"

namespace warpsim {

class Cluster;
class TensorMemory;
struct Allocation;

/// What instructions can reach outside their block.
struct Surroundings {
  const DeviceMemory& memory;
  double cyclesPerNanosecond = 1;
  std::function<void(std::string_view)> print;
  /// Mapped bytes of one line of global memory, as the running warp sees them.
  std::function<void(Address, std::span<std::byte>)> readGlobal;
  DefectLog* defects = nullptr;
  /// Drops the writes to freed bytes that are still on their way, which might otherwise land in their next owner's.
  std::function<void(const Allocation&)> dropWrites = [](const Allocation&) {};
  /// A bit for each 32 columns of the SM's tensor memory that its blocks hold. Null where each block has an SM to
  /// itself.
  uint32_t* takenTensorColumns = nullptr;
};

/// One bit for each warp of a block.
using WarpMask = uint32_t;

struct BarrierArrival {
  uint32_t barrier = 0;
  uint32_t threads = 0;  ///< That the barrier expects; 0 for all that have not exited.
  uint32_t votes = 0;
  bool waits = true;
};

class Block {
 public:
  /// The bytes after shared memory that may be read, so that a load near its end can take whole vectors.
  static constexpr uint32_t sharedPadding = 2 * lineBytes;

  Block();
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Begins a block, reusing the storage of the one before. Shared memory starts as zeros.
  void start(Grid& grid, uint64_t index, uint32_t sm, std::shared_ptr<Cluster> cluster = nullptr);
  /// Counts the blocks that have used this storage.
  [[nodiscard]] uint32_t generation() const { return generation_; }

  [[nodiscard]] Grid& grid() const { return *grid_; }
  [[nodiscard]] Dim3 position() const { return position_; }
  [[nodiscard]] uint32_t sm() const { return sm_; }
  [[nodiscard]] std::span<Warp> warps() { return warps_; }
  [[nodiscard]] std::span<const Warp> warps() const { return warps_; }
  /// Null unless the launch is sanitised.
  [[nodiscard]] SharedSanitizer* sanitizer() const { return sanitizer_.get(); }
  [[nodiscard]] std::span<std::byte> shared() { return {shared_.data(), shared_.size() - sharedPadding}; }
  [[nodiscard]] std::span<const std::byte> shared() const { return {shared_.data(), shared_.size() - sharedPadding}; }
  /// Of the shared memory that its kernel declared and its launch asked for, where an access that needs no more
  /// than a check of its bounds may lie. It is empty if the block reaches its peers, or is sanitised.
  [[nodiscard]] std::pair<uint32_t, uint32_t> plainShared() const { return plainShared_; }
  /// Null until the block allocates some.
  std::unique_ptr<TensorMemory>& tensorMemory() { return tensorMemory_; }
  /// For each thread of a warp: those that its warps have given up, and not yet taken back.
  uint32_t& spareRegisters() { return spareRegisters_; }

  [[nodiscard]] uint32_t rank() const { return rank_; }
  /// Whether its addresses may lie in other blocks.
  [[nodiscard]] bool reachesPeers() const { return reachesPeers_; }
  /// A block that was launched without one is a cluster by itself, from the first call on.
  Cluster& cluster();
  [[nodiscard]] Cluster* clusterIfAny() const { return cluster_.get(); }

  /// Keeps each mbarrier's balance of the bytes that it is told to expect, and of those that are sent to it.
  void noteBarrierBytes(uint32_t offset, int32_t bytes);
  [[nodiscard]] const std::vector<std::pair<uint32_t, int64_t>>& barrierBalances() const { return barrierBalances_; }

  /// So far.
  [[nodiscard]] BlockWork work() const;
  [[nodiscard]] WarpMask liveWarps() const { return live_; }
  /// The live warps that wait at no barrier.
  [[nodiscard]] WarpMask runnableWarps() const { return live_ & ~waiting_; }

  /// Of a warp that waits at one.
  [[nodiscard]] uint32_t barrierOf(const Warp& warp) const;

  // Both return the warps that they release from barriers, and throw KernelFault if no warp can ever run again.
  WarpMask arrive(Warp& warp, const BarrierArrival& arrival);
  WarpMask exit(const Warp& warp);

  // For the cluster to call.
  [[nodiscard]] WarpMask warpsAtClusterBarrier() const { return atClusterBarrier_; }
  void waitForCluster(const Warp& warp);
  WarpMask releaseFromCluster();

 private:
  struct Barrier {
    uint32_t expectedWarps = 0;  ///< 0 for all that are live.
    uint32_t arrivedWarps = 0;
    WarpMask waiting = 0;
    BarrierTally tally;
  };

  [[nodiscard]] uint32_t warpsNeeded(const Barrier& barrier) const;
  WarpMask releaseIfComplete(Barrier& barrier);
  void checkProgress() const;

  Grid* grid_ = nullptr;
  std::pair<uint32_t, uint32_t> plainShared_;
  Dim3 position_;
  uint32_t sm_ = 0;
  WarpMask live_ = 0;
  WarpMask waiting_ = 0;
  WarpMask atClusterBarrier_ = 0;  ///< Of those.
  bool reachesPeers_ = false;
  uint32_t rank_ = 0;
  uint32_t generation_ = 0;
  uint32_t spareRegisters_ = 0;
  HotVector<Warp> warps_;
  HotVector<Row> registers_;
  HotVector<std::byte> shared_;
  std::array<Barrier, barriersPerBlock> barriers_{};
  std::unique_ptr<SharedSanitizer> sanitizer_;
  std::shared_ptr<Cluster> cluster_;
  std::unique_ptr<TensorMemory> tensorMemory_;
  std::vector<std::pair<uint32_t, int64_t>> barrierBalances_;  ///< By offset.
};

}  // namespace warpsim
