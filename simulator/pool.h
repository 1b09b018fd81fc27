// Records that come and go at a high rate, named by small numbers. Nothing is allocated once the pool has grown.
#pragma once

#include <cstdint>
#include <limits>

#include "simulator/hot_memory.h"

namespace warpsim {

using PoolId = uint32_t;
inline constexpr PoolId noId = std::numeric_limits<PoolId>::max();

template <class T>
class Pool {
 public:
  /// The record holds what it last did. References to other records may be invalid afterwards.
  PoolId acquire() {
    if (free_.empty()) {
      records_.emplace_back();
      return static_cast<PoolId>(records_.size() - 1);
    }
    const PoolId id = free_.back();
    free_.pop_back();
    return id;
  }

  PoolId add(const T& record) {
    const PoolId id = acquire();
    records_[id] = record;
    return id;
  }

  void release(PoolId id) { free_.push_back(id); }
  T& operator[](PoolId id) { return records_[id]; }
  const T& operator[](PoolId id) const { return records_[id]; }

 private:
  HotVector<T> records_;
  HotVector<PoolId> free_;
};

}  // namespace warpsim
