// Moves a memory instruction's data between registers and bytes, once it is known where those bytes are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simulator/isa/execution.h"

namespace warpsim {

uint32_t readPiece(const std::byte* from, PieceForm form);

/// The lanes of an access that lie in one stretch of host memory: each at `base + offsets[lane]`.
struct Stretch {
  std::byte* base = nullptr;
  const Row& offsets;
  LaneMask lanes = 0;
  uint32_t readable = 0;  ///< Bytes from `base` that a load may read, though no lane wants them.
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
