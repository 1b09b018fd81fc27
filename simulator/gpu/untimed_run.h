// Runs a launch for its results alone. A block runs until it ends or waits for another; then the next of those that
// would be resident gets its turn.
#pragma once

#include "simulator/gpu/gpu.h"
#include "simulator/state/grid.h"

namespace warpsim {

class Trial;

/// %clock advances from `start` with each instruction. Throws KernelFault, or what the trial throws.
InstructionCounters runUntimed(Grid& grid, const GpuConfig& config, const DeviceMemory& memory,
                               const GpuOptions& options, Cycle start, Trial* trial = nullptr);

}  // namespace warpsim
