#include "simulator/state/block.h"

#include <fmt/format.h>

#include <algorithm>

#include "simulator/state/cluster.h"
#include "simulator/state/tensor_memory.h"
#include "simulator/state/watchdog.h"

namespace warpsim {
namespace {

uint32_t lowBits(uint32_t count) { return count >= 32 ? ~0U : (1U << count) - 1; }

}  // namespace

Block::Block() = default;
Block::~Block() = default;

void Block::start(Grid& grid, uint64_t index, uint32_t sm, std::shared_ptr<Cluster> cluster) {
  const Code& code = grid.code();
  grid_ = &grid;
  position_ = grid.launch().grid.position(index);
  sm_ = sm;
  live_ = lowBits(grid.warpsPerBlock());
  waiting_ = atClusterBarrier_ = spareRegisters_ = 0;
  ++generation_;
  cluster_ = std::move(cluster);
  rank_ = cluster_ ? grid.rankOf(position_) : 0;
  reachesPeers_ = cluster_ && code.addressesCluster;
  if (cluster_) cluster_->add(*this);
  tensorMemory_.reset();
  barrierBalances_.clear();
  barriers_ = {};
  shared_.resize(grid.sharedBytes() + sharedPadding);
  std::ranges::fill(shared_, std::byte{0});
  sanitizer_ = grid.resources().sanitize ? std::make_unique<SharedSanitizer>(grid.sharedBytes()) : nullptr;
  plainShared_ = reachesPeers_ || sanitizer_ ? std::pair(0U, 0U) : std::pair(code.sharedStart, grid.sharedEnd());
  // Registers keep what they held, as on hardware. The PTX decoder clears any that the code reads before it writes.
  registers_.resize(size_t{code.warpRows} * grid.warpsPerBlock());
  warps_.resize(grid.warpsPerBlock());
  for (uint32_t number = 0; number < warps_.size(); ++number) {
    Warp& warp = warps_[number];
    warp.banks.words = {registers_[size_t{code.warpRows} * number].data(), grid.uniformWords(rank_)};
    warp.paths.reset(code, lowBits(grid.threadsPerBlock() - number * warpLanes));
    warp.block = this;
    warp.index = warp.smSlot = number;
    warp.atClusterBarrier = 0;
    warp.registersPerThread = grid.launch().kernel->registersPerThread;
    warp.spin = {};
    warp.meter = {};
    warp.probe = {};
    warp.local.clear();
  }
}

BlockWork Block::work() const {
  BlockWork work;
  for (const Warp& warp : warps_) work.addWarp(warp.meter.done);
  return work;
}

Cluster& Block::cluster() {
  if (!cluster_) (cluster_ = std::make_shared<Cluster>(1))->add(*this);
  return *cluster_;
}

void Block::noteBarrierBytes(uint32_t offset, int32_t bytes) {
  if (bytes == 0) return;
  auto place = std::ranges::lower_bound(barrierBalances_, offset, {}, &std::pair<uint32_t, int64_t>::first);
  if (place == barrierBalances_.end() || place->first != offset) place = barrierBalances_.insert(place, {offset, 0});
  place->second += bytes;
}

void Block::waitForCluster(const Warp& warp) {
  atClusterBarrier_ |= 1U << warp.index;
  waiting_ |= atClusterBarrier_;
}

WarpMask Block::releaseFromCluster() {
  for (Warp& warp : warps_) warp.atClusterBarrier = 0;
  if (sanitizer_) sanitizer_->release(clusterBarrier, live_);
  waiting_ &= ~atClusterBarrier_;
  return std::exchange(atClusterBarrier_, 0);
}

WarpMask Block::arrive(Warp& warp, const BarrierArrival& arrival) {
  Barrier& barrier = barriers_[arrival.barrier];
  barrier.expectedWarps = arrival.threads / warpLanes;
  ++barrier.arrivedWarps;
  warp.probe.moved = true;
  if (sanitizer_) sanitizer_->arrive(warp.index, arrival.barrier);
  barrier.tally.threads += std::popcount(warp.paths.live());
  barrier.tally.votes += arrival.votes;
  if (arrival.waits) {
    barrier.waiting |= 1U << warp.index;
    waiting_ |= 1U << warp.index;
  }
  const WarpMask released = releaseIfComplete(barrier);
  checkProgress();
  return released;
}

WarpMask Block::exit(const Warp& warp) {
  live_ &= ~(1U << warp.index);
  if (sanitizer_) sanitizer_->exit(warp.index);
  if (waiting_ == 0) return 0;
  WarpMask released = 0;
  for (Barrier& barrier : barriers_) released |= releaseIfComplete(barrier);
  checkProgress();
  return released;
}

uint32_t Block::barrierOf(const Warp& warp) const {
  return std::ranges::find_if(barriers_, [&](const Barrier& each) { return (each.waiting >> warp.index & 1) != 0; }) -
         barriers_.begin();
}

uint32_t Block::warpsNeeded(const Barrier& barrier) const {
  return barrier.expectedWarps != 0 ? barrier.expectedWarps : std::popcount(live_);
}

WarpMask Block::releaseIfComplete(Barrier& barrier) {
  if (barrier.arrivedWarps < warpsNeeded(barrier)) return 0;
  const WarpMask released = barrier.waiting;
  for (const uint32_t number : SetBits(released)) warps_[number].lastBarrier = barrier.tally;
  if (sanitizer_) sanitizer_->release(&barrier - barriers_.data(), released);
  waiting_ &= ~released;
  barrier = {};
  return released;
}

void Block::checkProgress() const {
  if (cluster_) cluster_->checkProgress();
  if (live_ == 0 || runnableWarps() != 0 || atClusterBarrier_ != 0) return;
  const auto* const barrier = std::ranges::find_if(barriers_, [](const Barrier& each) { return each.waiting != 0; });
  const Warp& warp = warps_[std::countr_zero(barrier->waiting)];
  throwFault(warp, std::countr_zero(warp.paths.live()), warp.barrierPc, FaultKind::Deadlock,
             fmt::format("barrier {} can never complete: it expects {} threads, {} have arrived, and the rest have "
                         "exited or wait at another barrier; make every thread that it counts reach it{}",
                         barrier - barriers_.begin(), warpsNeeded(*barrier) * warpLanes,
                         barrier->arrivedWarps * warpLanes, describeWaits({this})));
}

}  // namespace warpsim
