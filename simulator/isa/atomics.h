// What atomic and reduction instructions do to one element of memory.
#pragma once

#include <cstdint>

#include "simulator/isa/instruction.h"

namespace warpsim {

enum class AtomicOp : uint8_t { Add, Minimum, Maximum, Increment, Decrement, And, Or, Xor, Exchange, CompareAndSwap };

enum class AtomicType : uint8_t { B16, U32, S32, U64, S64, B128, F16, Bf16, F32, F32FlushingSubnormals, F64 };

constexpr bool isFloat(AtomicType type) { return type >= AtomicType::F16; }

/// Null if the type lacks the operation.
AtomicUpdate atomicUpdate(AtomicOp op, AtomicType type);

}  // namespace warpsim
