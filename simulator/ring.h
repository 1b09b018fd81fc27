// A queue in one piece of memory. Nothing is allocated once it has grown.
#pragma once

#include <algorithm>
#include <cstdint>

#include "simulator/hot_memory.h"

namespace warpsim {

template <class T>
class Ring {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] uint32_t size() const { return size_; }
  /// From the front.
  T& operator[](uint32_t index) { return places_[(first_ + index) & mask_]; }
  const T& operator[](uint32_t index) const { return places_[(first_ + index) & mask_]; }

  void push(const T& value) {
    if (size_ == places_.size()) grow();
    (*this)[size_++] = value;
  }

  /// Removes an element, at a cost that grows with its distance from the front.
  T take(uint32_t index = 0) {
    const T taken = (*this)[index];
    for (; index != 0; --index) (*this)[index] = (*this)[index - 1];
    first_ = (first_ + 1) & mask_;
    --size_;
    return taken;
  }

 private:
  void grow() {
    std::rotate(places_.begin(), places_.begin() + first_, places_.end());
    places_.resize(std::max(2 * size_, 16U));
    first_ = 0;
    mask_ = places_.size() - 1;
  }

  HotVector<T> places_;
  uint32_t first_ = 0;
  uint32_t size_ = 0;
  uint32_t mask_ = 0;
};

}  // namespace warpsim
