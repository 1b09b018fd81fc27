#include "simulator/config/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "simulator/config/quantity.h"
#include "simulator/units.h"

namespace warpsim {
namespace {

constexpr uint32_t mostWarpsPerSubCore = 64;
constexpr uint32_t leastL1Lines = 4;

std::string size(uint64_t bytes) { return formatQuantity(static_cast<double>(bytes), Dimension::Bytes); }

std::optional<BrokenRule> checkSm(const SmConfig& sm) {
  if (sm.maxWarps > sm.subCores * mostWarpsPerSubCore) {
    return BrokenRule{{"sm.max_warps", "sm.sub_cores"},
                      fmt::format("a sub-core holds at most {} warps; lower sm.max_warps to {}, or raise sm.sub_cores "
                                  "to {}",
                                  mostWarpsPerSubCore, sm.subCores * mostWarpsPerSubCore,
                                  divideUp(sm.maxWarps, mostWarpsPerSubCore))};
  }
  if (sm.registers / sm.subCores < sm.registerAllocationUnit) {
    return BrokenRule{{"sm.registers", "sm.sub_cores", "sm.register_allocation_unit"},
                      fmt::format("a sub-core's {} registers hold no warp; raise sm.registers to at least {}, or lower "
                                  "sm.register_allocation_unit",
                                  sm.registers / sm.subCores, sm.subCores * sm.registerAllocationUnit)};
  }
  return std::nullopt;
}

std::optional<BrokenRule> checkSharedAndL1(const SharedMemoryConfig& shared, const L1Config& l1) {
  if (std::ranges::adjacent_find(shared.carveOuts, std::greater_equal()) != shared.carveOuts.end()) {
    return BrokenRule{{"shared.carve_outs"}, "shared.carve_outs does not ascend; list each size once, smallest first"};
  }
  if (const uint64_t least = roundUp(shared.reservedPerBlock, shared.allocationUnit); shared.bytes < least) {
    return BrokenRule{{"shared.size", "shared.reserved_per_block", "shared.allocation_unit"},
                      fmt::format("no block fits, as each takes {} of shared memory; raise shared.size to that, or "
                                  "lower shared.reserved_per_block",
                                  size(least))};
  }
  if (const uint64_t cache = uint64_t{std::max(l1.ways, leastL1Lines)} * lineBytes; l1.bytes < shared.bytes + cache) {
    return BrokenRule{{"l1.size", "shared.size", "l1.ways"},
                      fmt::format("l1.size ({}) must hold shared.size ({}) and {} of cache; raise l1.size to at least "
                                  "{}, or lower shared.size",
                                  size(l1.bytes), size(shared.bytes), size(cache), size(shared.bytes + cache))};
  }
  return std::nullopt;
}

std::optional<BrokenRule> checkMemory(const L2Config& l2, const DramConfig& dram) {
  if (l2.slices < l2.partitions) {
    return BrokenRule{{"l2.slices", "l2.partitions"},
                      fmt::format("each L2 partition needs a slice; raise l2.slices to at least {}, or lower "
                                  "l2.partitions to {}",
                                  l2.partitions, l2.slices)};
  }
  if (const uint64_t least = uint64_t{l2.slices} * l2.ways * lineBytes; l2.bytes < least) {
    return BrokenRule{{"l2.size", "l2.slices", "l2.ways"},
                      fmt::format("l2.size ({}) does not give each of {} slices a set of {} lines; raise it to at "
                                  "least {}, or lower l2.slices or l2.ways",
                                  size(l2.bytes), l2.slices, l2.ways, size(least))};
  }
  if (lineBytes % l2.fetchBytes != 0) {
    return BrokenRule{{"l2.fetch_size"}, "l2.fetch_size does not divide a line; use 32 B, 64 B or 128 B"};
  }
  if (dram.rowBytes % lineBytes != 0) {
    return BrokenRule{{"dram.row_size"},
                      fmt::format("dram.row_size is not a whole number of {}-byte lines; try {}", lineBytes,
                                  size(roundUp(dram.rowBytes, lineBytes)))};
  }
  return std::nullopt;
}

/// The host holds this much state for every SM.
std::optional<BrokenRule> checkHostMemory(const GpuConfig& gpu) {
  struct Total {
    const char* key;
    uint64_t perSm;
    uint64_t most;
    Dimension dimension;
  };
  for (const Total& total : {
           Total{"sm.max_warps", gpu.sm.maxWarps, uint64_t{1} << 18, Dimension::Number},
           Total{"sm.registers", gpu.sm.registers, uint64_t{1} << 29, Dimension::Number},
           Total{"l1.size", gpu.l1.bytes, uint64_t{2} << 30, Dimension::Bytes},
           Total{"l1.max_requests", gpu.l1.maxRequests, uint64_t{1} << 22, Dimension::Number},
       }) {
    if (total.perSm * gpu.sm.count <= total.most) continue;
    return BrokenRule{{"sm.count", total.key},
                      fmt::format("sm.count times {0} is over {1}, too much to simulate; lower sm.count to {2}, or "
                                  "lower {0}",
                                  total.key, formatQuantity(static_cast<double>(total.most), total.dimension),
                                  total.most / total.perSm)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<BrokenRule> findBrokenRule(const GpuConfig& gpu) {
  if (gpu.cluster.gpcSizes.empty()) {
    return BrokenRule{{"cluster.gpc_sizes"}, "cluster.gpc_sizes is empty; list at least one size, such as [16]"};
  }
  if (auto broken = checkSm(gpu.sm)) return broken;
  if (auto broken = checkSharedAndL1(gpu.shared, gpu.l1)) return broken;
  if (auto broken = checkMemory(gpu.l2, gpu.dram)) return broken;
  return checkHostMemory(gpu);
}

}  // namespace warpsim
