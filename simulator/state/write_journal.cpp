#include "simulator/state/write_journal.h"

#include <algorithm>
#include <ranges>

namespace warpsim {

size_t WriteJournal::slotOf(Line line) const {
  size_t slot = line * 0x9e37'79b9'7f4a'7c15 >> 32;
  while (true) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == nullptr || slots_[slot]->line == line) return slot;
    ++slot;
  }
}

WriteJournal::Kept& WriteJournal::entryOf(Line line) {
  if (2 * used_ >= slots_.size()) {
    slots_.assign(2 * slots_.size(), nullptr);
    for (Kept& kept : kept_ | std::views::take(used_)) slots_[kept.slot = slotOf(kept.line)] = &kept;
  }
  const size_t slot = slotOf(line);
  if (slots_[slot] != nullptr) return *slots_[slot];
  if (used_ == kept_.size()) kept_.emplace_back();
  Kept& kept = kept_[used_++];
  kept.held.reset();
  kept.line = line;
  kept.slot = slot;
  return *(slots_[slot] = &kept);
}

void WriteJournal::keep(Line line) {
  Kept& kept = entryOf(line);
  if (kept.held.any()) return;
  if (const std::byte* whole = memory_.wholeLine(line)) {
    std::copy_n(whole, lineBytes, kept.bytes.data());
    kept.held.set();
    return;
  }
  for (size_t offset = 0; offset < lineBytes; ++offset) {
    const std::byte* byte = memory_.bytesAt(line * lineBytes + offset, 1);
    kept.held[offset] = byte != nullptr;
    if (byte != nullptr) kept.bytes[offset] = *byte;
  }
}

void WriteJournal::keep(Line line, const ByteMask& bytes) {
  Kept& kept = entryOf(line);
  const std::byte* from = memory_.translate(line * lineBytes);
  const ByteMask fresh = bytes & ~kept.held;
  kept.held |= fresh;
  if (fresh.all()) {
    std::copy_n(from, lineBytes, kept.bytes.data());
  } else if (fresh.any()) {
    for (size_t offset = 0; offset < lineBytes; ++offset) {
      if (fresh[offset]) kept.bytes[offset] = from[offset];
    }
  }
}

void WriteJournal::restore() const {
  for (const Kept& kept : kept_ | std::views::take(used_)) {
    std::byte* bytes = memory_.translate(kept.line * lineBytes);
    if (kept.held.all()) {
      std::ranges::copy(kept.bytes, bytes);
      continue;
    }
    for (size_t offset = 0; offset < lineBytes; ++offset) {
      if (kept.held[offset]) bytes[offset] = kept.bytes[offset];
    }
  }
}

void WriteJournal::clear() {
  for (const Kept& kept : kept_ | std::views::take(used_)) slots_[kept.slot] = nullptr;
  used_ = 0;
  constexpr size_t mostSpareLines = 1 << 14;
  if (kept_.size() <= mostSpareLines) return;
  kept_ = decltype(kept_)();
  slots_ = decltype(slots_)(64);
}

}  // namespace warpsim
