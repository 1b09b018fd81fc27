// A queue of events by cycle. Events of one cycle leave in the order in which they came.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <span>

#include "simulator/hot_memory.h"
#include "simulator/units.h"

namespace warpsim {

template <class Event>
class Calendar {
 public:
  /// The time is not before that of the last `drain`.
  void schedule(Cycle time, const Event& event) {
    next_ = std::min(next_, time);
    if (time - now_ >= horizon) {
      distant_.emplace(time, event);
      return;
    }
    days_[time % horizon].push_back(event);
    occupied_[time % horizon / 64] |= uint64_t{1} << time % 64;
  }

  /// `never` if the calendar is empty.
  [[nodiscard]] Cycle next() const { return next_; }

  /// Of a cycle that is to come, the events that are quick to find.
  [[nodiscard]] std::span<const Event> peek(Cycle time) const { return days_[time % horizon]; }

  /// Handles every event of a cycle no later than `next()`, with any that the handler adds to it.
  template <class Handle>
  void drain(Cycle time, Handle handle) {
    now_ = time;
    if (time != next_) return;
    while (!distant_.empty() && distant_.begin()->first == time) handle(distant_.extract(distant_.begin()).mapped());
    HotVector<Event>& day = days_[time % horizon];
    for (size_t index = 0; index < day.size(); ++index) handle(Event(day[index]));
    day.clear();
    occupied_[time % horizon / 64] &= ~(uint64_t{1} << time % 64);
    next_ = std::min(nextOccupied(), distant_.empty() ? never : distant_.begin()->first);
  }

 private:
  static constexpr Cycle horizon = 1024;

  [[nodiscard]] Cycle nextOccupied() const {
    for (Cycle time = now_; time < now_ + horizon; time += 64 - time % 64) {
      const uint64_t later = occupied_[time % horizon / 64] >> time % 64;
      if (later != 0) return time + std::countr_zero(later);
    }
    return never;
  }

  Cycle now_ = 0;
  Cycle next_ = never;
  std::array<uint64_t, horizon / 64> occupied_{};
  std::array<HotVector<Event>, horizon> days_;
  std::multimap<Cycle, Event> distant_;
};

}  // namespace warpsim
