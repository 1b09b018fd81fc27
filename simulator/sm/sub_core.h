// A quarter of an SM: issues one instruction a cycle, from a warp whose operands are ready and whose pipe is free.
// It knows warps only as slots, each with a wake time and the pipe that it wants next.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "simulator/counters.h"
#include "simulator/server.h"
#include "simulator/sm/register_file.h"
#include "simulator/sm/wake_wheel.h"
#include "simulator/sm/warp_scheduler.h"

namespace warpsim {

struct Issue {
  uint32_t slot = 0;
  Cycle throttledCycles = 0;  ///< Since the warp woke, in which its pipe was busy.
};

class SubCore {
 public:
  SubCore(const SmConfig& sm, uint32_t memoryQueueDepth)
      : scheduler_(makeScheduler(sm)), registers_(sm.registerReadsPerBank), memoryQueueDepth_(memoryQueueDepth) {}

  [[nodiscard]] uint32_t warps() const { return std::popcount(taken_); }
  /// `siblings` are the slots that the warp's block has taken here so far.
  uint32_t takeSlot(SlotMask siblings = 0) {
    const uint32_t slot = std::countr_one(taken_);
    taken_ |= slotBit(slot);
    scheduler_->makeYoungest(slot, siblings);
    return slot;
  }
  void freeSlot(uint32_t slot) { taken_ &= ~slotBit(slot); }
  WarpScheduler& scheduler() { return *scheduler_; }

  /// Nothing can issue before this cycle.
  [[nodiscard]] Cycle nextEvent() const { return nextEvent_; }

  /// The warps that could issue, but for their pipes and the scheduler's choice.
  [[nodiscard]] SlotMask readyWarps() const { return ready_; }
  /// When the pipe that a ready warp wants takes instructions again.
  [[nodiscard]] Cycle pipeFreeAt(uint32_t slot) const { return pipes_[wantedPipe_[slot]].freeAt; }

  /// When the arithmetic pipes have taken in every lane of what has issued.
  [[nodiscard]] Cycle idleAt() const {
    Cycle idle = 0;
    for (const PipeState& pipe : pipes_) idle = std::max(idle, pipe.input.idleAt());
    return idle;
  }

  void wake(uint32_t slot, Pipe pipe, Cycle now, Cycle time) {
    wantedPipe_[slot] = pipe;
    timers_.set(slot, now, time);
    nextEvent_ = std::min(nextEvent_, time);
  }

  /// Call it at `nextEvent()`. The chosen warp is asleep until it is woken again.
  std::optional<Issue> issue(Cycle now) {
    for (const uint32_t slot : SetBits(timers_.take(now))) {
      PipeState& pipe = pipes_[wantedPipe_[slot]];
      ready_ |= slotBit(slot);
      pipe.wantedBy |= slotBit(slot);
      busyAtWake_[slot] = pipe.busyBefore(now);
    }
    if (now < heldUntil_) {
      nextEvent_ = now + 1;
      return std::nullopt;
    }
    SlotMask eligible = scheduler_->consider(ready_);
    Cycle firstFree = never;
    for (const uint32_t index : SetBits(busyPipes_)) {
      const PipeState& pipe = pipes_[static_cast<Pipe>(index)];
      const bool busy = pipe.freeAt > now;
      eligible &= busy ? ~pipe.wantedBy : ~SlotMask{0};
      firstFree = std::min(firstFree, busy && pipe.wantedBy != 0 ? pipe.freeAt : never);
      busyPipes_ &= ~(busy ? 0U : 1U << index);
    }
    if (eligible == 0) {
      nextEvent_ = std::min(firstFree, timers_.next(now));
      return std::nullopt;
    }
    const uint32_t slot = scheduler_->choose(eligible, now);
    if (slot >= maxSlots || (eligible >> slot & 1) == 0) [[unlikely]]
      refuseChoice(slot, eligible);
    PipeState& pipe = pipes_[wantedPipe_[slot]];
    ready_ &= ~slotBit(slot);
    pipe.wantedBy &= ~slotBit(slot);
    nextEvent_ = ready_ != 0 ? now + 1 : timers_.next(now);
    return Issue{slot, pipe.busyCycles - busyAtWake_[slot]};
  }

  /// Reads the operands of the instruction that issued in this cycle. Returns the cycles for which nothing can follow.
  Cycle readOperands(Cycle now, uint32_t slot, const Control& control) {
    heldUntil_ = std::max(heldUntil_, now + 1 + registers_.read(now, slot, control));
    return heldUntil_ - now - 1;
  }

  /// Nothing issues for so many cycles after this one.
  void stopIssue(Cycle now, Cycle cycles) { heldUntil_ = now + 1 + cycles; }

  /// The instruction that issued in this cycle holds its pipe for a while.
  void occupy(Pipe pipe, Cycle now, Ticks interval) {
    Server& input = pipes_[pipe].input;
    input.reserve(now, interval);
    hold(pipe, now + 1, input.freeAt());
  }

  /// The same, for a pipe that keeps its own time.
  void occupyUntil(Pipe pipe, Cycle now, Cycle until) { hold(pipe, now + 1, until); }

  /// The memory instruction that issued in this cycle stays in the sub-core's queue until `leaves`.
  void enqueueMemory(Cycle now, Cycle leaves) {
    memoryQueue_[memoryQueueHead_] = leaves;
    memoryQueueHead_ = memoryQueueHead_ + 1 == memoryQueueDepth_ ? 0 : memoryQueueHead_ + 1;
    hold(Pipe::SharedMemory, now + 1, memoryQueue_[memoryQueueHead_]);
    hold(Pipe::GlobalMemory, now + 1, memoryQueue_[memoryQueueHead_]);
  }

  /// No global or local access issues from `from` until `resumeGlobal`.
  void pauseGlobal(Cycle from) { hold(Pipe::GlobalMemory, from, never); }

  void resumeGlobal(Cycle now) {
    PipeState& pipe = pipes_[Pipe::GlobalMemory];
    const Cycle freeAt = std::max(now, memoryQueue_[memoryQueueHead_]);
    pipe.busyCycles -= pipe.freeAt - freeAt;
    pipe.freeAt = freeAt;
    if (pipe.wantedBy != 0) nextEvent_ = std::min(nextEvent_, freeAt);
  }

 private:
  struct PipeState {
    Cycle freeAt = 0;
    SlotMask wantedBy = 0;  ///< Ready warps.
    Cycle busyCycles = 0;   ///< A running total up to `freeAt`, so that a warp's wait is a difference of two readings.
    Server input;

    [[nodiscard]] Cycle busyBefore(Cycle now) const { return busyCycles - (std::max(freeAt, now) - now); }
  };

  void hold(Pipe which, Cycle from, Cycle until) {
    PipeState& pipe = pipes_[which];
    from = std::max(from, pipe.freeAt);
    if (until <= from) return;
    pipe.busyCycles += until - from;
    pipe.freeAt = until;
    busyPipes_ |= 1U << static_cast<uint32_t>(which);
  }

  Cycle nextEvent_ = never;
  Cycle heldUntil_ = 0;
  SlotMask ready_ = 0;
  SlotMask taken_ = 0;
  uint32_t busyPipes_ = 0;
  std::unique_ptr<WarpScheduler> scheduler_;
  RegisterFile registers_;
  PerKey<Pipe, PipeState> pipes_{};
  std::array<Pipe, maxSlots> wantedPipe_{};
  std::array<Cycle, maxSlots> busyAtWake_{};
  WakeWheel timers_;
  uint32_t memoryQueueDepth_;
  uint32_t memoryQueueHead_ = 0;
  std::array<Cycle, 64> memoryQueue_{};  ///< When each of the last few memory instructions leaves.
};

}  // namespace warpsim
