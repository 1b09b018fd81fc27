// How near a launch came to each configured peak: the work that it counted, over what the keys allow in its time.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "simulator/config/config.h"
#include "simulator/gpu/launch.h"

namespace warpsim::testing {

/// By the key that sets the peak. 1 is the peak itself.
using Loads = std::map<std::string, double>;

/// The most by which any run of blocks beat the dispatcher's rate.
inline double dispatchLoad(const LaunchResult& result, double blocksPerCycle) {
  double load = 0;
  for (size_t first = 0; first < result.blocks.size(); ++first) {
    for (size_t last = first + 1; last < result.blocks.size(); ++last) {
      const double cycles = result.blocks[last].start - result.blocks[first].start + 1;
      load = std::max(load, static_cast<double>(last - first) / blocksPerCycle / cycles);
    }
  }
  return load;
}

inline Loads loadsOf(const LaunchResult& result, const GpuConfig& gpu) {
  const SmCounters& sm = result.sm;
  const MemoryCounters& memory = result.memory;
  std::set<uint32_t> usedSms;
  for (const BlockTrace& block : result.blocks) usedSms.insert(block.sm);
  const double cycles = result.end - result.blocks.front().start + 1;
  const double smCycles = cycles * usedSms.size();
  const double l2Cycles = cycles * gpu.clocks.l2Hertz / gpu.clocks.smHertz;
  const double sliceCycles = l2Cycles * gpu.l2.slices;

  double passes = 0;
  double l2Sectors = 0;
  for (size_t kind = 0; kind < sm.global.size(); ++kind) {
    passes += sm.global.at(kind).requests + sm.local.at(kind).requests + sm.shared.at(kind).passes;
    const bool loads = static_cast<AccessKind>(kind) == AccessKind::Load;
    l2Sectors += static_cast<double>(memory.l2Sectors.at(kind)) / (loads ? gpu.l2.mergedReads : 1);
  }
  const double atomicSectors = memory.l2Sectors[AccessKind::Atomic] + memory.l2Sectors[AccessKind::Reduction];
  const double writtenSectors = memory.l2Sectors[AccessKind::Store] + atomicSectors;
  const double dramBytes = (memory.dramSectorsRead + memory.dramSectorsWritten) * sectorBytes;
  const auto pipe = [&](Pipe which, const PipeConfig& config) {
    return sm.pipePasses[which] * warpLanes / config.lanes / smCycles;
  };
  return {
      {"sm.sub_cores", sm.instructions.warpInstructions / smCycles / gpu.sm.subCores},
      {"pipes.alu.lanes", pipe(Pipe::Alu, gpu.pipes.alu)},
      {"pipes.imad.lanes", pipe(Pipe::Imad, gpu.pipes.imad)},
      {"pipes.fp32.lanes", pipe(Pipe::Fp32, gpu.pipes.fp32)},
      {"pipes.fp16.lanes", pipe(Pipe::Fp16, gpu.pipes.fp16)},
      {"pipes.fp64.lanes", pipe(Pipe::Fp64, gpu.pipes.fp64)},
      {"pipes.special.lanes", pipe(Pipe::Special, gpu.pipes.special)},
      {"pipes.uniform.lanes", pipe(Pipe::Uniform, gpu.pipes.uniform)},
      {"pipes.system.lanes", pipe(Pipe::System, gpu.pipes.system)},
      {"l1.bandwidth", passes * lineBytes / smCycles / gpu.l1.bytesPerCycle},
      {"interconnect.read_bandwidth", sm.sectorsFromL2 * sectorBytes / smCycles / gpu.interconnect.smReadBytesPerCycle},
      {"interconnect.write_bandwidth", sm.sectorsToL2 * sectorBytes / smCycles / gpu.interconnect.smWriteBytesPerCycle},
      {"interconnect.partition_bandwidth", memory.partitionSectors * sectorBytes / l2Cycles / gpu.l2.partitions /
                                               gpu.interconnect.partitionBytesPerL2Cycle},
      {"l2.slice_read_bandwidth", l2Sectors * sectorBytes / sliceCycles / gpu.l2.sliceReadBytesPerL2Cycle},
      {"l2.slice_write_bandwidth", writtenSectors * sectorBytes / sliceCycles / gpu.l2.sliceWriteBytesPerL2Cycle},
      {"l2.atomic_time", atomicSectors * gpu.l2.atomicL2Cycles / sliceCycles},
      {"dram.bandwidth", dramBytes * gpu.clocks.smHertz / cycles / gpu.dram.bytesPerSecond},
      {"launch.blocks_per_cycle", dispatchLoad(result, gpu.launch.blocksPerCycle)},
  };
}

}  // namespace warpsim::testing
