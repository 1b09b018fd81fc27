// What a policy must answer to manage the lines of L1 or L2. The policies are in simulator/policies/replacement/, and
// docs/extending.md shows how to add one. Each SM's L1, and each slice of L2, has its own.
//
// The cache fills a set's empty ways before it asks for a victim. So a policy is not told when the cache is emptied,
// and keeps what it has learnt. It is made anew when a carve-out changes L1's shape.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "simulator/counters.h"
#include "simulator/hot_memory.h"
#include "simulator/units.h"

namespace warpsim {

struct Tag {
  uint64_t line : 56 = 0;  ///< 0, which no allocation has, marks an empty way.
  uint64_t valid : 4 = 0;  ///< A bit for each sector, as is the next.
  uint64_t dirty : 4 = 0;  ///< Only in L2: L1 writes through.
};

struct CacheShape {
  uint32_t sets = 1;
  uint32_t ways = 1;  ///< 1 to 64. Neither need be a power of two.

  bool operator==(const CacheShape&) const = default;
};

struct CacheAccess {
  Line line = 0;
  uint32_t pc = 0;  ///< The instruction's index in its kernel.
  uint32_t sm = 0;
  AccessKind kind = AccessKind::Load;
  SectorMask sectors = 0;
  bool isFill = false;  ///< The data of an earlier miss has arrived. It counts as a load by the same instruction.
};

class ReplacementPolicy {
 public:
  /// For `victim` to return: keep the set as it is. Only a fill may bypass, since a write needs a line to dirty.
  static constexpr uint32_t bypass = ~0U;

  explicit ReplacementPolicy(CacheShape shape) : shape(shape) {}
  virtual ~ReplacementPolicy() = default;

  /// The access found its line in this way, though maybe not all its sectors.
  virtual void onHit(uint32_t set, uint32_t way, const CacheAccess& access) = 0;
  /// The access put its line in this way. A store does that at once, and a load or an atomic with its fill.
  virtual void onInsert(uint32_t set, uint32_t way, const CacheAccess& access) = 0;
  /// The way to give up in a full set, whose tags are `ways`; or `bypass`.
  virtual uint32_t victim(uint32_t set, std::span<const Tag> ways, const CacheAccess& access) = 0;

 protected:
  const CacheShape shape;
};

/// A policy's own record for each way of each set: `records[set][way]`.
template <class Record>
class PerWay {
 public:
  explicit PerWay(CacheShape shape) : ways_(shape.ways), records_(size_t{shape.sets} * shape.ways) {}
  std::span<Record> operator[](uint32_t set) { return {&records_[set * ways_], ways_}; }

 private:
  size_t ways_;
  HotVector<Record> records_;
};

std::unique_ptr<ReplacementPolicy> makeReplacementPolicy(std::string_view name, CacheShape shape);

}  // namespace warpsim
