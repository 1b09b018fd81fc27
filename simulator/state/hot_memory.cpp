#include "simulator/hot_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "simulator/units.h"

namespace warpsim {
namespace {

constexpr size_t hostLineBytes = 64;
constexpr size_t hugePageBytes = size_t{2} << 20;

/// Larger requests are the ordinary heap's. So are all, where a sanitiser is to see them.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr size_t largestHotBytes = 0;
#else
constexpr size_t largestHotBytes = hugePageBytes;
#endif

class HotArena {
 public:
  void* take(size_t bytes) {
    bytes = sizeClass(bytes);
    const std::scoped_lock lock(mutex_);
    if (void*& first = freed_[bytes]; first != nullptr) return std::exchange(first, *static_cast<void**>(first));
    if (rest_.size() < bytes) grow();
    return std::exchange(rest_, rest_.subspan(bytes)).data();
  }

  void give(void* memory, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    *static_cast<void**>(memory) = std::exchange(freed_[sizeClass(bytes)], memory);
  }

 private:
  /// Four sizes between each two powers of two, so that blocks of one kernel serve the next.
  static size_t sizeClass(size_t bytes) { return roundUp(bytes, std::max(std::bit_floor(bytes) / 4, hostLineBytes)); }

  void grow() {
    constexpr size_t bytes = 16 * hugePageBytes;
    rest_ = {static_cast<std::byte*>(::operator new(bytes, std::align_val_t{hugePageBytes})), bytes};
    preferHugePages(rest_.data(), bytes);
  }

  std::mutex mutex_;
  std::span<std::byte> rest_;
  std::map<size_t, void*> freed_;  ///< By size. Each block begins with the address of the next.
};

/// Never destroyed, since a program may use its GPU while it exits.
HotArena& hotArena() {
  static HotArena& arena = *new HotArena;
  return arena;
}

}  // namespace

void* allocateHot(size_t bytes) {
  return bytes <= largestHotBytes ? hotArena().take(bytes) : ::operator new(bytes, std::align_val_t{hostLineBytes});
}

void freeHot(void* memory, size_t bytes) {
  bytes <= largestHotBytes ? hotArena().give(memory, bytes)
                           : ::operator delete(memory, std::align_val_t{hostLineBytes});
}

void preferHugePages(std::byte* first, size_t bytes) {
  const size_t before = -std::bit_cast<uintptr_t>(first) % hugePageBytes;
  if (bytes < before + hugePageBytes) return;
  madvise(first + before, (bytes - before) / hugePageBytes * hugePageBytes, MADV_HUGEPAGE);
}

}  // namespace warpsim
