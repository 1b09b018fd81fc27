#include "report/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "simulator/gpu/gpcs.h"
#include "simulator/server.h"

namespace warpsim {
namespace {

/// By AccessKind.
constexpr PerKey<AccessKind, std::string_view> l1Operations = {{"ld", "st", "atom", "red"}};
constexpr PerKey<AccessKind, std::string_view> l2Operations = {{"read", "write", "atom", "red"}};
constexpr std::array accessKinds = {AccessKind::Load, AccessKind::Store, AccessKind::Atomic, AccessKind::Reduction};

class MetricList {
 public:
  MetricList() { metrics_.reserve(160); }
  void count(std::string name, uint64_t value) { metrics_.push_back({std::move(name), value}); }
  void real(std::string name, double value) { metrics_.push_back({std::move(name), value}); }
  void ratio(std::string name, double part, double whole) {
    if (whole > 0) real(std::move(name), part / whole);
  }
  void percent(std::string name, double part, double whole) { ratio(std::move(name), 100 * part, whole); }
  Metrics take() { return std::move(metrics_); }

 private:
  Metrics metrics_;
};

void addOccupancy(MetricList& out, const GpuConfig& gpu, const BlockDemand& demand, const Occupancy& occupancy) {
  const uint64_t warps = uint64_t{occupancy.blocksPerSm} * occupancy.warpsPerBlock;
  out.count("launch__block_size", demand.threads);
  out.count("launch__registers_per_thread", demand.registersPerThread);
  out.count("launch__shared_mem_config_size", occupancy.carveOutBytes);
  out.count("launch__shared_mem_per_block", demand.sharedBytes + gpu.shared.reservedPerBlock);
  out.count("launch__shared_mem_per_block_allocated", occupancy.sharedBytesPerBlock);
  out.count("launch__shared_mem_per_block_driver", gpu.shared.reservedPerBlock);
  out.count("launch__occupancy_limit_blocks", occupancy.limitBlocks);
  out.count("launch__occupancy_limit_warps", occupancy.limitWarps);
  if (occupancy.limitRegisters) out.count("launch__occupancy_limit_registers", *occupancy.limitRegisters);
  if (occupancy.limitShared) out.count("launch__occupancy_limit_shared_mem", *occupancy.limitShared);
  if (occupancy.limitBarriers) out.count("launch__occupancy_limit_barriers", *occupancy.limitBarriers);
  out.count("sm__maximum_warps_avg_per_active_cycle", warps);
  out.percent("sm__maximum_warps_per_active_cycle_pct", warps, gpu.sm.maxWarps);
}

void addLaunch(MetricList& out, const GpuConfig& gpu, const Launch& launch) {
  out.count("launch__grid_size", launch.grid.count());
  out.count("launch__thread_count", launch.grid.count() * launch.block.count());
  out.count("launch__shared_mem_per_block_static", launch.kernel->staticSharedBytes);
  out.count("launch__shared_mem_per_block_dynamic", launch.dynamicSharedBytes);
  const Dim3 cluster = launch.cluster.value_or(Dim3{});
  const uint64_t clusters = residentClusters(gpu, launch.occupancy.blocksPerSm, cluster.count());
  out.ratio("launch__waves_per_multiprocessor", launch.grid.count(), clusters * cluster.count());
  if (!launch.cluster) return;
  out.count("launch__cluster_dim_x", cluster.x);
  out.count("launch__cluster_dim_y", cluster.y);
  out.count("launch__cluster_dim_z", cluster.z);
  out.count("launch__cluster_size", cluster.count());
  out.count("launch__cluster_max_active", clusters);
}

void addInstructions(MetricList& out, const GpuConfig& gpu, const InstructionCounters& counters) {
  const uint64_t executed = counters.warpInstructions;
  const double schedulers = 1.0 * gpu.sm.count * gpu.sm.subCores;
  out.count("sm__inst_executed.sum", executed);
  out.count("smsp__inst_executed.sum", executed);
  out.ratio("smsp__inst_executed.avg", executed, schedulers);
  out.count("smsp__thread_inst_executed.sum", counters.activeThreads);
  out.count("smsp__thread_inst_executed_pred_on.sum", counters.executingThreads);
  out.ratio("smsp__thread_inst_executed_per_inst_executed.ratio", counters.activeThreads, executed);
  out.ratio("smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", counters.executingThreads, executed);
  out.count("smsp__inst_executed_op_branch.sum", counters.branches);
  // Despite its name, Nsight Compute gives this one as a fraction.
  out.ratio("derived__smsp__inst_executed_op_branch_pct", counters.branches, executed);
  out.percent("smsp__sass_average_branch_targets_threads_uniform.pct", counters.branches - counters.divergentBranches,
              counters.branches);
  out.ratio("smsp__sass_branch_targets_threads_divergent.avg", counters.divergentBranches, schedulers);
}

/// The metrics of a timed launch. A unit's work is measured in "busy" SM cycles, summed over SMs or averaged over the
/// other units; a throughput is that of the unit's busiest part.
class TimedMetrics {
 public:
  TimedMetrics(MetricList& out, const LaunchResult& result, const GpuConfig& gpu)
      : out_(out),
        gpu_(gpu),
        sm_(result.sm),
        memory_(result.memory),
        elapsed_(result.end - result.start),
        smElapsed_(1.0 * elapsed_ * gpu.sm.count),
        smActive_(result.sm.activeCycles),
        seconds_(elapsed_ / gpu.clocks.smHertz) {}

  void add() {
    addTime();
    addSchedulers();
    addPipes();
    addSharedMemory();
    addL1Traffic();
    addL2Traffic();
    addDramTraffic();
    addMemoryThroughputs();
  }

 private:
  void addTime() {
    out_.ratio("gpu__time_duration.sum", elapsed_ * 1e9, gpu_.clocks.smHertz);
    out_.count("gpc__cycles_elapsed.max", elapsed_);
    out_.count("gpc__cycles_elapsed.avg", elapsed_);
    out_.count("sm__cycles_elapsed.avg", elapsed_);
    out_.ratio("sm__cycles_active.avg", smActive_, gpu_.sm.count);
    out_.real("gpc__cycles_elapsed.avg.per_second", gpu_.clocks.smHertz);
    out_.real("lts__cycles_elapsed.avg.per_second", gpu_.clocks.l2Hertz);
    out_.real("dram__cycles_elapsed.avg.per_second", gpu_.clocks.dramHertz);
  }

  void addSchedulers() {
    const uint64_t issued = sm_.instructions.warpInstructions;
    const double slots = smActive_ * gpu_.sm.subCores;
    out_.count("smsp__inst_issued.sum", issued);
    out_.ratio("smsp__inst_issued.avg", issued, 1.0 * gpu_.sm.count * gpu_.sm.subCores);
    out_.ratio("sm__inst_executed.avg.per_cycle_active", issued, smActive_);
    out_.ratio("sm__inst_executed.avg.per_cycle_elapsed", issued, smElapsed_);
    out_.ratio("sm__inst_issued.avg.per_cycle_active", issued, smActive_);
    out_.percent("sm__inst_issued.avg.pct_of_peak_sustained_active", issued, slots);
    out_.ratio("smsp__issue_active.avg.per_cycle_active", issued, slots);
    out_.percent("smsp__issue_active.avg.pct_of_peak_sustained_active", issued, slots);
    out_.percent("smsp__issue_inst0.avg.pct_of_peak_sustained_active", slots - issued, slots);

    out_.ratio("sm__warps_active.avg.per_cycle_active", sm_.warpCycles, smActive_);
    out_.percent("sm__warps_active.avg.pct_of_peak_sustained_active", sm_.warpCycles, smActive_ * gpu_.sm.maxWarps);
    out_.ratio("smsp__warps_active.avg.per_cycle_active", sm_.warpCycles, slots);
    out_.ratio("smsp__warps_eligible.avg.per_cycle_active",
               sm_.stalls[Stall::Selected] + sm_.stalls[Stall::NotSelected], slots);
    out_.ratio("smsp__average_warp_latency_per_inst_issued.ratio", sm_.warpCycles, issued);
    out_.ratio("smsp__average_warps_active_per_inst_executed.ratio", sm_.warpCycles, issued);
    for (size_t i = 0; i < stallReasons().size(); ++i) {
      out_.ratio(stallReasons().at(i).metric(), sm_.stalls.at(i), issued);
    }
  }

  void addPipes() {
    constexpr std::array operations{"fadd", "fmul", "ffma", "dadd", "dmul", "dfma", "hadd", "hmul", "hfma"};
    for (size_t work = 0; work < operations.size(); ++work) {
      out_.count(fmt::format("smsp__sass_thread_inst_executed_op_{}_pred_on.sum", operations.at(work)),
                 sm_.floatThreads.at(work));
    }
    double busiest = 1.0 * sm_.instructions.warpInstructions / gpu_.sm.subCores;
    const auto addPipe = [&](std::string_view name, Pipe pipe, const PipeConfig& config) {
      const double busy = sm_.pipePasses[pipe] * warpLanes / config.lanes;
      out_.percent(fmt::format("sm__{}.avg.pct_of_peak_sustained_active", name), busy, smActive_);
      busiest = std::max(busiest, busy);
    };
    addPipe("pipe_alu_cycles_active", Pipe::Alu, gpu_.pipes.alu);
    addPipe("pipe_fma_cycles_active", Pipe::Fp32, gpu_.pipes.fp32);
    addPipe("pipe_fmaheavy_cycles_active", Pipe::Imad, gpu_.pipes.imad);
    addPipe("inst_executed_pipe_fma_type_fp16", Pipe::Fp16, gpu_.pipes.fp16);
    addPipe("pipe_fp64_cycles_active", Pipe::Fp64, gpu_.pipes.fp64);
    addPipe("inst_executed_pipe_xu", Pipe::Special, gpu_.pipes.special);
    addPipe("inst_executed_pipe_uniform", Pipe::Uniform, gpu_.pipes.uniform);
    busiest = std::max({busiest, addTensorCores(), addCopyEngine()});
    out_.percent("sm__instruction_throughput.avg.pct_of_peak_sustained_active", busiest, smActive_);
    out_.percent("sm__throughput.avg.pct_of_peak_sustained_elapsed", busiest, smElapsed_);
  }

  // These two return their unit's busy cycles. A launch that does not use it gets no metrics of it.
  double addTensorCores() {
    constexpr std::array kinds{"fp64", "tf32", "fp16", "fp8", "fp4"};
    const double busy = 1.0 * sm_.tensorTicks / ticksPerCycle / gpu_.sm.subCores;
    if (busy == 0) return 0;
    out_.percent("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active", busy, smActive_);
    out_.percent("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed", busy, smElapsed_);
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
      out_.count(fmt::format("warpsim__tensor_ops_{}.sum", kinds.at(kind)), 2 * sm_.matrixMultiplyAdds.at(kind));
    }
    out_.count("warpsim__tensor_shared_bytes.sum", sm_.tensorSharedBytes);
    out_.count("warpsim__tensor_memory_bytes.sum", sm_.tensorMemoryBytes);
    return busy;
  }

  double addCopyEngine() {
    if (sm_.peerBytes != 0) out_.count("warpsim__cluster_peer_bytes.sum", sm_.peerBytes);
    const double busy = 1.0 * sm_.copyTicks / ticksPerCycle;
    if (busy == 0) return 0;
    out_.percent("sm__pipe_tma_cycles_active.avg.pct_of_peak_sustained_active", busy, smActive_);
    out_.percent("sm__pipe_tma_cycles_active.avg.pct_of_peak_sustained_elapsed", busy, smElapsed_);
    out_.count("l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum", sm_.copyBytes[AccessKind::Load]);
    out_.count("l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum", sm_.copyBytes[AccessKind::Store]);
    out_.count("l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_red.sum", sm_.copyBytes[AccessKind::Reduction]);
    return busy;
  }

  void addSharedMemory() {
    // To Nsight Compute, a reduction in shared memory is an atomic.
    PerKey<AccessKind, SharedMemoryCounters> shared = sm_.shared;
    shared[AccessKind::Atomic].requests += shared[AccessKind::Reduction].requests;
    shared[AccessKind::Atomic].passes += shared[AccessKind::Reduction].passes;
    shared[AccessKind::Atomic].conflicts += shared[AccessKind::Reduction].conflicts;

    SharedMemoryCounters total;
    for (const AccessKind kind : {AccessKind::Load, AccessKind::Store, AccessKind::Atomic}) {
      const std::string_view op = l1Operations[kind];
      out_.count(fmt::format("smsp__inst_executed_op_shared_{}.sum", op), shared[kind].requests);
      out_.count(fmt::format("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum", op), shared[kind].passes);
      out_.count(fmt::format("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum", op), shared[kind].conflicts);
      total.passes += shared[kind].passes;
      total.conflicts += shared[kind].conflicts;
    }
    out_.count("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", total.passes);
    out_.count("l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", total.conflicts);
  }

  void addL1Traffic() {
    L1Counters total;
    const auto addTraffic = [&](std::string_view space, AccessKind kind, const L1Counters& counters) {
      const std::string path = fmt::format("pipe_lsu_mem_{}_op_{}", space, l1Operations[kind]);
      out_.count(fmt::format("l1tex__t_requests_{}.sum", path), counters.requests);
      out_.count(fmt::format("l1tex__t_sectors_{}.sum", path), counters.sectors);
      if (kind == AccessKind::Load)
        out_.count(fmt::format("l1tex__t_sectors_{}_lookup_hit.sum", path), counters.sectorHits);
      total.sectors += counters.sectors;
      total.sectorHits += counters.sectorHits;
    };
    for (const AccessKind kind : accessKinds) addTraffic("global", kind, sm_.global[kind]);
    for (const AccessKind kind : {AccessKind::Load, AccessKind::Store}) addTraffic("local", kind, sm_.local[kind]);
    out_.count("l1tex__t_sectors.sum", total.sectors);
    out_.percent("l1tex__t_sector_hit_rate.pct", total.sectorHits, total.sectors);
    out_.count("l1tex__m_xbar2l1tex_read_bytes.sum", sm_.sectorsFromL2 * sectorBytes);
    out_.count("l1tex__m_l1tex2xbar_write_bytes.sum", sm_.sectorsToL2 * sectorBytes);
  }

  void addL2Traffic() {
    uint64_t sectors = memory_.partitionSectors;
    uint64_t hits = memory_.partitionSectorHits;
    for (const AccessKind kind : accessKinds) {
      out_.count(fmt::format("lts__t_sectors_srcunit_tex_op_{}.sum", l2Operations[kind]), memory_.l2Sectors[kind]);
      sectors += memory_.l2Sectors[kind];
      hits += memory_.l2SectorHits[kind];
    }
    out_.count("lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum", memory_.l2SectorHits[AccessKind::Load]);
    out_.count("lts__t_sectors_srcunit_ltcfabric.sum", memory_.partitionSectors);
    out_.count("lts__t_sectors.sum", sectors);
    out_.percent("lts__t_sector_hit_rate.pct", hits, sectors);
  }

  void addDramTraffic() {
    out_.count("dram__sectors_read.sum", memory_.dramSectorsRead);
    out_.count("dram__sectors_write.sum", memory_.dramSectorsWritten);
    out_.count("dram__bytes_read.sum", memory_.dramSectorsRead * sectorBytes);
    out_.count("dram__bytes_write.sum", memory_.dramSectorsWritten * sectorBytes);
    out_.count("dram__bytes.sum", dramBytes());
    out_.ratio("dram__bytes.sum.per_second", dramBytes(), seconds_);
  }

  void addMemoryThroughputs() {
    const InterconnectConfig& link = gpu_.interconnect;
    const double data = sm_.l1Cycles;
    const double fromL2 = sm_.sectorsFromL2 * sectorBytes / link.smReadBytesPerCycle;
    const double toL2 = sm_.sectorsToL2 * sectorBytes / link.smWriteBytesPerCycle;
    const double l1 = std::max({data, fromL2, toL2});
    out_.percent("l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed", data, smElapsed_);
    out_.percent("l1tex__m_xbar2l1tex_read_bytes.sum.pct_of_peak_sustained_elapsed", fromL2, smElapsed_);
    out_.percent("l1tex__m_l1tex2xbar_write_bytes.sum.pct_of_peak_sustained_elapsed", toL2, smElapsed_);
    out_.percent("l1tex__throughput.avg.pct_of_peak_sustained_active", l1, smActive_);
    out_.percent("l1tex__throughput.avg.pct_of_peak_sustained_elapsed", l1, smElapsed_);

    const double fabricPerCycle =
        link.partitionBytesPerL2Cycle * gpu_.l2.partitions * gpu_.clocks.l2Hertz / gpu_.clocks.smHertz;
    const double fabric = memory_.partitionSectors * sectorBytes / fabricPerCycle;
    const double slices = 1.0 * std::max(memory_.l2DataTicks, memory_.l2WriteTicks) / ticksPerCycle;
    const double l2 = std::max(slices / gpu_.l2.slices, fabric);
    out_.percent("lts__ltcfabric2lts_cycles_active.avg.pct_of_peak_sustained_elapsed", fabric, elapsed_);
    out_.percent("lts__throughput.avg.pct_of_peak_sustained_elapsed", l2, elapsed_);

    const double dram = dramBytes() / gpu_.dram.bytesPerSecond * gpu_.clocks.smHertz;
    out_.percent("dram__throughput.avg.pct_of_peak_sustained_elapsed", dram, elapsed_);
    out_.percent("gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", dram, elapsed_);
    out_.percent("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
                 std::max({l1 / gpu_.sm.count, l2, dram}), elapsed_);
  }

  [[nodiscard]] uint64_t dramBytes() const {
    return (memory_.dramSectorsRead + memory_.dramSectorsWritten) * sectorBytes;
  }

  MetricList& out_;
  const GpuConfig& gpu_;
  const SmCounters& sm_;
  const MemoryCounters& memory_;
  Cycle elapsed_;
  double smElapsed_;  ///< Summed over SMs, like `smActive_`.
  double smActive_;
  double seconds_;
};

}  // namespace

std::string StallReason::metric() const {
  return fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", name);
}

const PerKey<Stall, StallReason>& stallReasons() {
  static constexpr PerKey<Stall, StallReason> reasons = {std::to_array<StallReason>({
      {"selected", "issuing"},
      {"not_selected", "ready, while another warp issued"},
      {"wait", "waiting for arithmetic results"},
      {"short_scoreboard", "waiting for shared memory or a special function"},
      {"long_scoreboard", "waiting for global or local memory"},
      {"math_pipe_throttle", "waiting for a busy pipe"},
      {"mio_throttle", "queueing for shared memory"},
      {"lg_throttle", "queueing for global or local memory"},
      {"barrier", "waiting at barriers"},
      {"membar", "waiting at memory fences"},
      {"branch_resolving", "waiting for branches"},
      {"sleeping", "sleeping"},
      {"drain", "finishing memory accesses after exit"},
      {"dispatch_stall", "waiting for register banks"},
      {"no_instruction", "waiting for instructions to be fetched"},
      {"imc_miss", "waiting for constant operands"},
      {"gmma", "waiting for the tensor cores"},
  })};
  return reasons;
}

Metrics occupancyMetrics(const GpuConfig& gpu, const BlockDemand& demand, const Occupancy& occupancy) {
  MetricList out;
  addOccupancy(out, gpu, demand, occupancy);
  return out.take();
}

Metrics launchMetrics(const LaunchResult& result, const GpuConfig& gpu) {
  MetricList out;
  addLaunch(out, gpu, result.launch);
  addOccupancy(out, gpu, result.launch.demand, result.launch.occupancy);
  addInstructions(out, gpu, result.sm.instructions);
  if (result.launch.mode != Mode::Functional) TimedMetrics(out, result, gpu).add();
  if (result.sampling) {
    out.real("warpsim__sampled_timed.pct", 100 * result.sampling->timedShare);
    out.real("warpsim__sampled_error.pct", 100 * result.sampling->error);
    out.count("warpsim__sampled_blocks_skipped.sum", result.sampling->skippedBlocks);
  }
  return out.take();
}

}  // namespace warpsim
