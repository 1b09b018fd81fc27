// Host memory for the state that every window visits. A full GPU's is tens of megabytes, more than the host's TLB
// reaches in small pages, so it is packed into huge ones.
#pragma once

#include <cstddef>
#include <vector>

namespace warpsim {

/// Aligned to the host's cache lines. What is freed is kept for later calls. Both may be called from any thread.
void* allocateHot(size_t bytes);
void freeHot(void* memory, size_t bytes);

/// Asks the host for huge pages where the range covers any. For memory that is about to be written in full.
void preferHugePages(std::byte* first, size_t bytes);

template <class T>
struct HotAllocator {
  using value_type = T;

  HotAllocator() = default;
  template <class Other>
  explicit HotAllocator(HotAllocator<Other> /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocateHot(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { freeHot(memory, count * sizeof(T)); }
  bool operator==(const HotAllocator&) const = default;
};

template <class T>
using HotVector = std::vector<T, HotAllocator<T>>;

/// A base that makes `new` use this memory.
struct HotObject {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is its partner.
  static void* operator new(size_t bytes) { return allocateHot(bytes); }
  static void operator delete(void* memory, size_t bytes) { freeHot(memory, bytes); }
};

/// Begins to bring the bytes into the host's caches.
inline void prefetch(const void* first, size_t bytes = 1) {
  for (size_t offset = 0; offset < bytes; offset += 64) __builtin_prefetch(static_cast<const char*>(first) + offset);
  asm volatile("");  // Or GCC drops calls of a function that only prefetches.
}

}  // namespace warpsim
