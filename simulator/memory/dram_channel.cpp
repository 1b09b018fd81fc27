#include "simulator/memory/dram_channel.h"

#include <algorithm>

#include "simulator/memory/spread.h"

namespace warpsim {

DramChannel::DramChannel(const DramConfig& config, double smHertz, uint32_t index)
    : sectorTicks_(
          toTicks(sectorBytes * smHertz * config.channels / (config.bytesPerSecond * (1 - config.overheadShare)))),
      turnTicks_(toTicks(config.turnSeconds * smHertz)),
      rowMissCycles_(toCycles(std::min(config.rowMissSeconds, config.latencySeconds) * smHertz)),
      refreshInterval_(std::max<Cycle>(toCycles(config.refreshIntervalSeconds * smHertz), 1)),
      refreshCycles_(static_cast<Cycle>(config.refreshShare * static_cast<double>(refreshInterval_))),
      queueDepth_(config.queueDepth),
      banks_(config.banks) {
  const Cycle latency = toCycles(config.latencySeconds * smHertz);
  const Cycle meanRefreshWait = toCycles(config.refreshShare * static_cast<double>(refreshCycles_) / 2);
  fixedCycles_ = latency - std::min(latency, rowMissCycles_ + meanRefreshWait + sectorTicks_ / ticksPerCycle);
  for (uint64_t bank = 0; bank < banks_.size(); ++bank) {
    banks_[bank].refreshPhase = refreshInterval_ * bank / banks_.size() + refreshInterval_ * index / config.channels;
  }
}

void DramChannel::enqueue(Cycle now, const DramRequest& request) {
  const Queued queued{request, now, spread(request.row, static_cast<uint32_t>(banks_.size())).place};
  (request.writes ? writes_ : reads_).push(queued);
  nextDecision_ = std::min(nextDecision_, std::max(readyAt(queued, now), bus_.freeAt()));
}

/// A bank opens a request's row as soon as it is idle, while the bus serves other banks.
Cycle DramChannel::readyAt(const Queued& queued, Cycle now) const {
  const Bank& bank = banks_[queued.bank];
  const bool rowHit = bank.openRow == queued.request.row;
  const Cycle open = rowHit ? now : std::max(now, std::max(queued.arrival, bank.lastUse) + rowMissCycles_);
  const Cycle intoRefresh = (open + bank.refreshPhase) % refreshInterval_;
  return intoRefresh < refreshCycles_ ? open + refreshCycles_ - intoRefresh : open;
}

/// Reads come first. Writes go when there are none, or in batches of half a queue, to spare the bus its turns.
bool DramChannel::shouldWrite() const {
  if (reads_.empty() || writes_.empty()) return reads_.empty();
  const size_t batch = (queueDepth_ + 1) / 2;
  if (writing_) return run_ < batch && writes_.size() + run_ >= batch;
  return writes_.size() >= batch && run_ >= batch;
}

/// Removes the oldest request that is ready. Otherwise notes when one will be.
std::optional<DramChannel::Queued> DramChannel::takeReady(Ring<Queued>& queue, Cycle now) {
  for (uint32_t index = 0; index < queue.size() && index < queueDepth_; ++index) {
    const Cycle ready = readyAt(queue[index], now);
    nextDecision_ = std::min(nextDecision_, ready);
    if (ready == now) return queue.take(index);
  }
  return std::nullopt;
}

std::optional<DramTransfer> DramChannel::decide(Cycle now) {
  const bool prefersWrites = shouldWrite();
  nextDecision_ = never;
  std::optional<Queued> chosen = takeReady(prefersWrites ? writes_ : reads_, now);
  if (!chosen) chosen = takeReady(prefersWrites ? reads_ : writes_, now);
  if (!chosen) return std::nullopt;

  const Queued& queued = *chosen;
  const bool writes = queued.request.writes;
  const bool turns = writes != writing_;
  // An idle bus has had the time to turn.
  if (turns) bus_.reserve(bus_.freeAt(), turnTicks_);
  bus_.reserve(now, queued.request.sectors * sectorTicks_);
  onBus_ = queued.request;
  run_ = turns ? 1 : run_ + 1;
  writing_ = writes;
  nextDecision_ = reads_.empty() && writes_.empty() ? never : bus_.freeAt();

  Bank& bank = banks_[queued.bank];
  const bool rowHit = bank.openRow == queued.request.row;
  bank.openRow = queued.request.row;
  bank.lastUse = bus_.freeAt();
  return DramTransfer{queued.request, bus_.freeAt() + (writes ? 0 : fixedCycles_), rowHit};
}

void DramChannel::stopCounting(Cycle now, MemoryCounters& counters) {
  if (nextDecision_ == never && bus_.idleAt() <= now) return;
  const auto uncount = [&counters](DramRequest& request) {
    if (request.counters != &counters) return;
    (request.writes ? counters.dramSectorsWritten : counters.dramSectorsRead) -= request.sectors;
    request.counters = nullptr;
  };
  if (bus_.idleAt() > now) uncount(onBus_);
  for (Ring<Queued>* queue : {&reads_, &writes_}) {
    for (uint32_t index = 0; index < queue->size(); ++index) uncount((*queue)[index].request);
  }
}

}  // namespace warpsim
