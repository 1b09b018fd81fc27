// Moves a memory instruction's data between registers and bytes, once it is known where those bytes are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simulator/isa/execution.h"
#include "simulator/state/device_memory.h"

namespace warpsim {

uint32_t readPiece(const std::byte* from, PieceForm form);

/// The lanes of an access that lie in one stretch of host memory: each at `base + offsets[lane]`.
struct Stretch {
  std::byte* base = nullptr;
  const Row& offsets;
  LaneMask lanes = 0;
  /// Bytes from `base` that a load may read, though no lane wants them. If just a line, every lane lies in that.
  uint32_t readable = 0;

  /// Device memory is there to the end of any line, but the host's may not be.
  static Stretch ofLine(Line line, std::byte* bytes, const Row& offsets, LaneMask lanes) {
    return {bytes, offsets, lanes, DeviceMemory::isDeviceAddress(line * lineBytes) ? lineBytes : 0};
  }
};

void load(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);
void store(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);

/// A lane's source operands, as they would lie in memory.
struct alignas(8) AtomicOperand : std::array<std::byte, MemoryOperation::maxBytes> {};
AtomicOperand gatherOperand(const MemoryOperation& operation, const Banks& banks, uint32_t lane);

/// One lane's atomic or reduction: gives it the old value, and updates the location.
void updateAtomically(const MemoryOperation& operation, AtomicUpdate update, const Banks& banks, uint32_t lane,
                      std::byte* location, const std::byte* operand);

/// Whichever of these the operation is, for all the lanes in order.
void transfer(const MemoryOperation& operation, AtomicUpdate update, const Banks& banks, const Stretch& stretch);

}  // namespace warpsim
