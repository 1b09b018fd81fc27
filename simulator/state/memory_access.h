// One warp's memory instruction: its addresses, checked and sorted by state space, and coalesced into lines.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "simulator/isa/execution.h"
#include "simulator/state/barrier_signal.h"
#include "simulator/state/shared_sanitizer.h"
#include "simulator/state/warp.h"

namespace warpsim {

class DeviceMemory;

/// The part of an access that falls in one line.
struct LineAccess {
  Line line = 0;
  std::byte* bytes = nullptr;  ///< The host's view of the line.
  LaneMask lanes = 0;
  SectorMask sectors = 0;
};

class MemoryAccess {
 public:
  /// Works out the addresses, and completes the lanes in shared, local and parameter memory. The caller completes
  /// `globalLines`, at once or when they reach L2. Throws KernelFault for a wild or misaligned address.
  void begin(const Execution& execution, const MemoryOperation& operation);

  [[nodiscard]] const MemoryOperation& operation() const { return *operation_; }
  [[nodiscard]] LaneMask sharedLanes() const { return sharedLanes_; }
  /// Those of them that lie in other blocks of the cluster.
  [[nodiscard]] LaneMask peerLanes() const { return peerLanes_; }
  [[nodiscard]] LaneMask localLanes() const { return localLanes_; }
  /// The low half of each lane's address: an offset, in shared and local memory. A lane that takes no part repeats
  /// one that does, so that most analyses can ignore masks.
  [[nodiscard]] const Row& addresses() const { return low_; }

  [[nodiscard]] std::span<const LineAccess> globalLines() const { return {lines_.data(), lineCount_}; }
  [[nodiscard]] const Row& lineOffsets() const { return lineOffsets_; }

  /// For the caller to apply: of a form beyond `Texture`, when the copy ends, and of `peerLanes`, when they arrive.
  [[nodiscard]] std::span<const BarrierSignal> signals() const { return signals_; }

 private:
  void beginAnyAccess(const Execution& execution);
  void computeAddresses(const Execution& execution);
  [[nodiscard]] Address addressOf(uint32_t lane) const { return low_[lane] | Address{high_[lane]} << 32; }
  [[nodiscard]] LaneMask lanesIn(Address window) const;
  void checkBounds(const Execution& execution, LaneMask lanes, uint64_t size, std::string_view space) const;
  void accessShared(const Execution& execution, Block& block, LaneMask lanes);
  void transferShared(const Execution& execution, Block& block, LaneMask lanes);
  [[nodiscard]] bool beginUsualShared(const Execution& execution);
  void accessCluster(const Execution& execution, LaneMask lanes);
  void accessPrivate(const Execution& execution, Space space, LaneMask lanes);
  void coalesce(const Execution& execution, LaneMask lanes);
  void addLines(Address address, uint32_t bytes, const DeviceMemory& memory);

  // Checks, in access_checks.cpp.
  [[noreturn]] void fail(const Execution& execution, uint32_t lane, FaultKind kind, std::string_view why) const;
  void checkDeclaredShared(const Execution& execution, LaneMask lanes) const;
  std::byte* checkPartialLine(const Execution& execution, LaneMask lanes) const;
  void sanitizeShared(const Execution& execution, LaneMask lanes) const;
  void sanitizeGlobal(const Execution& execution, LaneMask lanes) const;

  // Copies, in copy_access.cpp.
  void beginCopy(const Execution& execution);
  void copyAsynchronously(Execution execution);
  void signalLater(const Execution& execution, uint32_t lane, uint32_t barrier, BarrierChange change);

  // Textures and surfaces, in image_access.cpp.
  void fetchTexture(const Execution& execution);
  void accessSurface(const Execution& execution);

  Row low_{};
  Row high_{};
  Row lineOffsets_{};
  std::vector<LineAccess> lines_{warpLanes};  ///< The first `lineCount_` are in use.
  size_t lineCount_ = 0;
  const MemoryOperation* operation_ = nullptr;
  LaneMask sharedLanes_ = 0;
  LaneMask peerLanes_ = 0;
  LaneMask localLanes_ = 0;
  std::vector<BarrierSignal> signals_;
};

/// Reports something wrong that a real GPU would let pass, unless the warp's instruction has been reported already.
void reportDefect(const Execution& execution, uint32_t lane, const std::function<std::string()>& cause);

/// Tells the sanitiser, if there is one, and reports what it finds.
void noteSharedAccess(const Execution& execution, uint32_t lane, Touch touch, uint32_t address, uint32_t bytes,
                      const std::byte* values = nullptr);

/// A byte of a thread's local memory, good to the next multiple of 32. Throws KernelFault past the thread's stack.
std::byte* localByte(Warp& warp, uint32_t lane, uint32_t address);

/// For the system's functions, which read a byte at a time. Throws KernelFault for a wild address.
std::byte readGenericByte(const Execution& execution, uint32_t lane, Address address);

}  // namespace warpsim
