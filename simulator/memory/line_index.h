// Finds the pooled records that concern a line, oldest first: a cache's table of requests under way.
#pragma once

#include <bit>
#include <cstdint>

#include "simulator/pool.h"
#include "simulator/units.h"

namespace warpsim {

class LineIndex {
 public:
  /// It holds any number of records, but is quickest up to `expected`.
  explicit LineIndex(uint64_t expected) : heads_(std::bit_ceil(expected), noId) {}

  void add(Line line, PoolId id) {
    if (id >= links_.size()) links_.resize(size_t{id} + 1);
    PoolId& head = heads_[bucket(line)];
    if (head == noId) {
      head = id;
      links_[id] = {line, id, id};
      return;
    }
    const PoolId tail = links_[head].previous;
    links_[id] = {line, head, tail};
    links_[tail].next = links_[head].previous = id;
  }

  void remove(PoolId id) {
    const Link link = links_[id];
    PoolId& head = heads_[bucket(link.line)];
    links_[link.previous].next = link.next;
    links_[link.next].previous = link.previous;
    if (head == id) head = link.next == id ? noId : link.next;
  }

  /// The visitor may neither add nor remove.
  template <class Visit>
  void forEach(Line line, Visit visit) const {
    const PoolId head = heads_[bucket(line)];
    if (head == noId) return;
    PoolId id = head;
    do {
      if (links_[id].line == line) visit(id);
      id = links_[id].next;
    } while (id != head);
  }

 private:
  struct Link {
    Line line = 0;
    PoolId next = noId;
    PoolId previous = noId;
  };

  [[nodiscard]] size_t bucket(Line line) const { return (line * 0x9e3779b97f4a7c15 >> 32) & (heads_.size() - 1); }

  HotVector<PoolId> heads_;  ///< Each of a ring.
  HotVector<Link> links_;
};

}  // namespace warpsim
