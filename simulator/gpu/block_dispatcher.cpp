#include "simulator/gpu/block_dispatcher.h"

#include <algorithm>
#include <utility>

#include "simulator/state/cluster.h"

namespace warpsim {

BlockDispatcher::BlockDispatcher(const GpuConfig& config, Deliver deliver, Answer answer)
    : sm_(config.sm),
      sharedBytes_(config.shared.bytes),
      blockTicks_(toTicks(1 / config.launch.blocksPerCycle)),
      startCycles_(config.launch.blockCycles),
      cancelCycles_(std::max<Cycle>(config.cluster.cancelLatency, Mailbox::shortestTrip(config.cluster))),
      deliver_(std::move(deliver)),
      answer_(std::move(answer)),
      gpcs_(layOutGpcs(config)),
      loads_(config.sm.count) {}

void BlockDispatcher::add(RunningLaunch& launch) {
  launch.blocksOnSm.assign(loads_.size(), 0);
  launches_.push_back(&launch);
  if (launches_.size() == 1) listAll();
}

void BlockDispatcher::list(uint32_t sm) {
  if (!std::exchange(loads_[sm].listed, true)) candidates_.push_back(sm);
}

void BlockDispatcher::listAll() {
  candidates_.clear();
  for (uint32_t sm = 0; sm < loads_.size(); ++sm) {
    loads_[sm].listed = true;
    candidates_.push_back(sm);
  }
}

Cycle BlockDispatcher::nextDispatch() const {
  if (launches_.empty() || candidates_.empty()) return never;
  return std::max({now_, heldUntil_, port_.freeAt(), launches_.front()->firstDispatch});
}

void BlockDispatcher::runUntil(Cycle end) {
  for (Cycle now = nextEvent(); now < end; now = nextEvent()) {
    now_ = now;
    if (nextEnd() != now) {
      nextCancel() == now ? cancel() : dispatch();
      continue;
    }
    const auto ended = ends_.extract(ends_.begin());
    const uint32_t sm = ended.key().second;
    charge(*ended.mapped(), sm, -1);
    ++ended.mapped()->blocksDone;
    list(sm);
  }
}

bool BlockDispatcher::fits(const RunningLaunch& launch, uint32_t sm) const {
  const Occupancy& occupancy = launch.result.launch.occupancy;
  const Load& load = loads_[sm];
  if (launch.blocksOnSm[sm] >= occupancy.blocksPerSm) return false;
  if (launch.blocksOnSm[sm] == load.blocks) return true;
  return load.blocks < sm_.maxBlocks && load.warps + occupancy.warpsPerBlock <= sm_.maxWarps &&
         load.registers + occupancy.registersPerBlock <= sm_.registers &&
         load.barriers + launch.result.launch.demand.barriers <= sm_.maxBarriers &&
         load.sharedBytes + occupancy.sharedBytesPerBlock <= sharedBytes_;
}

void BlockDispatcher::charge(RunningLaunch& launch, uint32_t sm, int32_t blocks) {
  const Occupancy& occupancy = launch.result.launch.occupancy;
  Load& load = loads_[sm];
  launch.blocksOnSm[sm] += blocks;
  load.blocks += blocks;
  load.warps += blocks * occupancy.warpsPerBlock;
  load.registers += blocks * occupancy.registersPerBlock;
  load.barriers += blocks * launch.result.launch.demand.barriers;
  load.sharedBytes += blocks * occupancy.sharedBytesPerBlock;
}

void BlockDispatcher::dispatch() {
  RunningLaunch& launch = *launches_.front();
  if (launch.grid->clusterBlocks() > 1) {
    dispatchCluster(launch);
    return;
  }
  const uint32_t sm = candidates_.front();
  candidates_.pop_front();
  loads_[sm].listed = false;
  if (!fits(launch, sm)) return;

  port_.reserve(now_, blockTicks_);
  charge(launch, sm, 1);
  deliver_(sm, {now_ + startCycles_, &launch.shares[sm], launch.blocksDispatched++});
  if (fits(launch, sm)) list(sm);
  endIfAllOut(launch);
}

void BlockDispatcher::endIfAllOut(const RunningLaunch& launch) {
  if (launch.blocksDispatched < launch.blocks()) return;
  // The next launch would have had to wait for the blocks that were not timed, too.
  if (launch.untimedCycles != 0) heldUntil_ = now_ + launch.untimedCycles;
  launches_.pop_front();
  if (!launches_.empty()) listAll();
}

std::vector<uint32_t> BlockDispatcher::placeCluster(RunningLaunch& launch, const Gpc& gpc) {
  std::vector<uint32_t> chosen;
  while (chosen.size() < launch.grid->clusterBlocks()) {
    std::optional<uint32_t> best;
    const auto burden = [&](uint32_t sm) { return std::pair(std::ranges::count(chosen, sm), loads_[sm].blocks); };
    for (uint32_t sm = gpc.firstSm; sm < gpc.firstSm + gpc.sms; ++sm) {
      if (fits(launch, sm) && (!best || burden(sm) < burden(*best))) best = sm;
    }
    if (!best) {
      for (const uint32_t sm : chosen) charge(launch, sm, -1);
      return {};
    }
    charge(launch, chosen.emplace_back(*best), 1);
  }
  return chosen;
}

/// Here the candidates only say that room may have appeared somewhere.
void BlockDispatcher::dispatchCluster(RunningLaunch& launch) {
  for (size_t tried = 0; tried < gpcs_.size(); ++tried) {
    const std::vector<uint32_t> sms = placeCluster(launch, gpcs_[nextGpc_++ % gpcs_.size()]);
    if (sms.empty()) continue;
    port_.reserve(now_, blockTicks_ * sms.size());
    const auto cluster = std::make_shared<Cluster>(sms.size());
    for (const uint32_t sm : sms) {
      deliver_(sm,
               {now_ + startCycles_, &launch.shares[sm], launch.grid->blockInTurn(launch.blocksDispatched++), cluster});
    }
    endIfAllOut(launch);
    return;
  }
  for (const uint32_t sm : std::exchange(candidates_, {})) loads_[sm].listed = false;
}

/// The blocks that are taken over never start. Their traces have no length.
void BlockDispatcher::cancel() {
  const auto entry = cancels_.extract(cancels_.begin());
  auto& [launch, request] = entry.mapped();
  std::optional<Dim3> first;
  if (launch->blocksDispatched < launch->blocks()) {
    first = launch->result.launch.grid.position(launch->grid->blockInTurn(launch->blocksDispatched));
    for (uint32_t rank = 0; rank < launch->grid->clusterBlocks(); ++rank, ++launch->blocksDone) {
      const uint64_t index = launch->grid->blockInTurn(launch->blocksDispatched++);
      if (index < launch->result.blocks.size()) launch->result.blocks[index] = {entry.key().second, now_, now_};
    }
    endIfAllOut(*launch);
  }
  for (const BarrierSignal& signal : request.signals) {
    if (signal.block->generation() != signal.generation) continue;
    writeCancelAnswer(*signal.block, request.answerOffset, first);
    answer_({.time = now_ + cancelCycles_, .signal = signal});
  }
}

}  // namespace warpsim
