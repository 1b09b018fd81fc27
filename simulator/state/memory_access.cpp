#include "simulator/state/memory_access.h"

#include <fmt/format.h>

#include <algorithm>

#include "simulator/state/block.h"
#include "simulator/state/device_memory.h"
#include "simulator/state/shared_address.h"
#include "simulator/state/transfer.h"
#include "simulator/state/wide_access.h"
#include "simulator/vectorised.h"

namespace warpsim {
namespace {

/// Local memory interleaves the lanes in units that no access straddles, so it can grow without moving.
constexpr uint32_t localUnit = MemoryOperation::maxBytes;

uint32_t localOffset(uint32_t lane, uint32_t address) {
  return (address / localUnit * warpLanes + lane) * localUnit + address % localUnit;
}

/// Counts units from the end at which the stack begins, so that a shallow one takes little room.
uint32_t fromStackBase(const Code& code, uint32_t address) {
  return code.localGrowsDown ? address ^ (code.localLimit - localUnit) : address;
}

void growLocal(Warp& warp, uint32_t highestAddress) {
  const size_t needed = roundUp(highestAddress + 1, localUnit) * warpLanes;
  if (warp.local.size() < needed) warp.local.resize(needed);
}

/// Gives the lanes that lose their bank a result that differs from their comparand. Returns the others.
LaneMask failLaterLanes(const MemoryOperation& operation, const Banks& banks, const Row& addresses, LaneMask lanes) {
  uint32_t takenBanks = 0;
  LaneMask winners = 0;
  for (const uint32_t lane : SetBits(lanes)) {
    const uint32_t bank = 1U << addresses[lane] / 4 % warpLanes;
    if ((takenBanks & bank) == 0) {
      winners |= 1U << lane;
    } else {
      banks[operation.results.front().row][lane] = ~banks[operation.sources.front().row][lane];
    }
    takenBanks |= bank;
  }
  return winners;
}

uint32_t highest(const Row& values, LaneMask lanes) {
  uint32_t most = 0;
  for (const uint32_t lane : SetBits(lanes)) most = std::max(most, values[lane]);
  return most;
}

/// Lanes that take no part get the first's address. Returns the bits that are set in any low half.
WARPSIM_VECTORISED uint32_t addOffset(const MemoryOperation& operation, const uint32_t* __restrict source,
                                      LaneMask lanes, Row& __restrict low, Row& __restrict high) {
  const auto offset = static_cast<uint32_t>(operation.offset);
  const uint32_t first = std::countr_zero(lanes);
  const auto read = [=](const uint32_t* row, size_t lane) {
    const uint32_t own = row[lane];
    const uint32_t firsts = row[first];
    return (lanes & laneBits[lane]) != 0 ? own : firsts;
  };
  uint32_t anyBits = 0;
  for (size_t lane = 0; lane < warpLanes; ++lane) anyBits |= low[lane] = read(source, lane) + offset;
  if (operation.wideAddress) {
    const auto highOffset = static_cast<uint32_t>(operation.offset >> 32);
    for (size_t lane = 0; lane < warpLanes; ++lane) {
      high[lane] = read(source + warpLanes, lane) + highOffset + (low[lane] < offset ? 1 : 0);
    }
  } else if (operation.space != Space::Shared) {
    high.fill(0);
  }
  return anyBits;
}

WARPSIM_VECTORISED bool anyOutside(const Row& addresses, uint32_t start, uint32_t size) {
  uint32_t outside = 0;
  for (const uint32_t address : addresses) outside |= address - start >= size ? 1 : 0;
  return outside != 0;
}

/// Gives each lane's offset in its line, and returns the number of lines.
WARPSIM_VECTORISED size_t sortIntoLines(const Row& __restrict lows, const Row& __restrict highs, LaneMask lanes,
                                        Row& __restrict offsets, LineAccess* __restrict lines) {
  Row sectorBits;
  for (size_t lane = 0; lane < warpLanes; ++lane) {
    offsets[lane] = lows[lane] % lineBytes;
    sectorBits[lane] = 1U << (offsets[lane] / sectorBytes);
  }
  size_t count = 0;
  while (lanes != 0) {
    const uint32_t low = lows[std::countr_zero(lanes)];
    const uint32_t high = highs[std::countr_zero(lanes)];
    LaneMask sharing = 0;
    uint32_t sectors = 0;
    for (size_t lane = 0; lane < warpLanes; ++lane) {
      const uint32_t same = (((lows[lane] ^ low) / lineBytes) | (highs[lane] ^ high)) == 0 ? allLanes : 0;
      sharing |= laneBits[lane] & same;
      sectors |= sectorBits[lane] & same;
    }
    lines[count++] = {(low | Address{high} << 32) / lineBytes, nullptr, sharing & lanes,
                      static_cast<SectorMask>(sectors)};
    lanes &= ~sharing;
  }
  return count;
}

}  // namespace

inline void MemoryAccess::transferShared(const Execution& execution, Block& block, LaneMask lanes) {
  const auto readable = static_cast<uint32_t>(block.shared().size() + Block::sharedPadding);
  transfer(*operation_, operation_->updateShared, execution.banks, {block.shared().data(), low_, lanes, readable});
  sharedLanes_ |= lanes;
}

/// False, having had no effect, for anything but a plain and faultless access to the block's own memory.
inline bool MemoryAccess::beginUsualShared(const Execution& execution) {
  const MemoryOperation& operation = *operation_;
  Block& block = *execution.warp->block;
  if (operation.kind > AccessKind::Store || operation.strong || operation.arrives || operation.wideAddress)
    return false;
  const auto [start, end] = block.plainShared();
  const uint32_t size = (end & ~(operation.bytes - 1)) - start;
  if (!placeWithin(operation, execution.banks[operation.address], execution.lanes, start, size, low_)) return false;
  transferShared(execution, block, execution.lanes);
  return true;
}

void MemoryAccess::begin(const Execution& execution, const MemoryOperation& operation) {
  operation_ = &operation;
  sharedLanes_ = peerLanes_ = localLanes_ = 0;
  lineCount_ = 0;
  // The commonest access of all has a path of its own.
  if (operation.space == Space::Shared && operation.kind == AccessKind::Load && operation.form == AccessForm::Plain &&
      execution.lanes == allLanes) {
    Block& block = *execution.warp->block;
    const auto [start, end] = block.plainShared();
    if (loadNeighbours(operation, execution.banks, block.shared().data(), start, end, &low_)) {
      sharedLanes_ = allLanes;
      if (operation.strong) execution.warp->spin.notePoll(low_[0]);
      return;
    }
  }
  beginAnyAccess(execution);
}

[[gnu::noinline]] void MemoryAccess::beginAnyAccess(const Execution& execution) {
  const MemoryOperation& operation = *operation_;
  if (operation.form != AccessForm::Plain) [[unlikely]] {
    if (operation.form > AccessForm::Texture) return beginCopy(execution);
    return operation.form == AccessForm::Texture ? fetchTexture(execution) : accessSurface(execution);
  }
  if (operation.space == Space::Shared && beginUsualShared(execution)) return;
  LaneMask lanes = execution.lanes;
  computeAddresses(execution);
  if (operation.strong) execution.warp->spin.notePoll(low_[0]);

  if (operation.space == Space::Generic) {
    for (const auto& [space, window] : {std::pair{Space::Shared, sharedWindow}, std::pair{Space::Local, localWindow},
                                        std::pair{Space::Parameter, parameterWindow}}) {
      const LaneMask inside = lanes & lanesIn(window);
      if (inside != 0) accessPrivate(execution, space, inside);
      lanes &= ~inside;
    }
  } else if (operation.space != Space::Global && operation.space != Space::Constant) {
    accessPrivate(execution, operation.space, lanes);
    return;
  }
  if (lanes != 0) coalesce(execution, lanes);
}

void MemoryAccess::computeAddresses(const Execution& execution) {
  const MemoryOperation& operation = *operation_;
  const uint32_t anyBits = addOffset(operation, execution.banks[operation.address], execution.lanes, low_, high_);
  if ((anyBits & (operation.bytes - 1)) == 0) return;
  for (const uint32_t lane : SetBits(execution.lanes)) {
    if (low_[lane] % operation.bytes == 0) continue;
    fail(execution, lane, FaultKind::MisalignedAddress,
         fmt::format("is misaligned; the address must be a multiple of {}", operation.bytes));
  }
}

LaneMask MemoryAccess::lanesIn(Address window) const {
  const auto wanted = static_cast<uint32_t>(window >> 32);
  LaneMask inside = 0;
  for (size_t lane = 0; lane < warpLanes; ++lane) inside |= high_[lane] == wanted ? laneBits[lane] : 0;
  return inside;
}

void MemoryAccess::checkBounds(const Execution& execution, LaneMask lanes, uint64_t size,
                               std::string_view space) const {
  const auto limit = static_cast<uint32_t>(size - size % operation_->bytes);
  if (!anyOutside(low_, 0, limit)) return;
  for (const uint32_t lane : SetBits(lanes)) {
    if (low_[lane] < limit) continue;
    fail(execution, lane, FaultKind::IllegalAddress,
         fmt::format("is outside the {} bytes of {}; check the index, and the size that was asked for", size, space));
  }
}

inline void MemoryAccess::accessShared(const Execution& execution, Block& block, LaneMask lanes) {
  const MemoryOperation& operation = *operation_;
  const Grid& grid = block.grid();
  const uint32_t start = grid.code().sharedStart;
  if (anyOutside(low_, start, (grid.sharedEnd() & ~(operation.bytes - 1)) - start))
    checkDeclaredShared(execution, lanes);
  if (block.sanitizer() != nullptr) [[unlikely]] {
    if (&block == execution.warp->block) {
      sanitizeShared(execution, lanes);
    } else if (operation.kind != AccessKind::Load) {
      for (const uint32_t lane : SetBits(lanes)) block.sanitizer()->fill(low_[lane], operation.bytes);
    }
  }
  if (operation.arrives) [[unlikely]] {
    for (const uint32_t lane : SetBits(lanes)) {
      block.noteBarrierBytes(low_[lane], static_cast<int32_t>(execution.banks[operation.sources.back().row][lane]));
    }
  }
  if (operation.spins) lanes = failLaterLanes(operation, execution.banks, low_, lanes);
  transferShared(execution, block, lanes);
}

/// Serves the lanes block by block. An arrival on another block's mbarrier takes effect only when it gets there.
void MemoryAccess::accessCluster(const Execution& execution, LaneMask lanes) {
  const MemoryOperation& operation = *operation_;
  const Row addresses = low_;
  for (uint32_t& address : low_) address = offsetOf(address);
  signals_.clear();
  while (lanes != 0) {
    const uint32_t first = std::countr_zero(lanes);
    LaneMask together = 0;
    for (size_t lane = 0; lane < warpLanes; ++lane) {
      together |= (addresses[lane] ^ addresses[first]) >> clusterRankShift == 0 ? laneBits[lane] & lanes : 0;
    }
    lanes &= ~together;
    Block* block = blockAt(execution, first, addresses[first], operation.arrives);
    if (block != execution.warp->block) peerLanes_ |= together;
    if (block == execution.warp->block || !operation.arrives) {
      accessShared(execution, *block, together);
      continue;
    }
    if (operation.kind != AccessKind::Reduction) {
      fail(execution, first, FaultKind::IllegalInstruction,
           "asks for the state of another block's mbarrier, which it cannot have; write `_` for the result");
    }
    sharedLanes_ |= together;
    for (const uint32_t lane : SetBits(block != nullptr ? together : 0)) {
      const BarrierChange change{execution.banks[operation.sources.front().row][lane],
                                 static_cast<int32_t>(execution.banks[operation.sources.back().row][lane])};
      signals_.push_back(signalTo(execution, lane, *block, low_[lane], change, operation.updateShared));
    }
  }
  // So that the lanes of a generic access that lie elsewhere keep their addresses.
  for (const uint32_t lane : SetBits(execution.lanes & ~sharedLanes_)) low_[lane] = addresses[lane];
}

void MemoryAccess::accessPrivate(const Execution& execution, Space space, LaneMask lanes) {
  const MemoryOperation& operation = *operation_;
  Warp& warp = *execution.warp;
  if (space == Space::Shared) {
    warp.block->reachesPeers() ? accessCluster(execution, lanes) : accessShared(execution, *warp.block, lanes);
    return;
  }
  const bool writable = space == Space::Local && operation.kind == AccessKind::Store;
  if (operation.kind != AccessKind::Load && !writable) {
    fail(execution, std::countr_zero(lanes), FaultKind::IllegalAddress,
         space == Space::Local ? "is in local memory; atomics work only on global and shared memory"
                               : "is in the kernel's parameters, which are read-only; copy the value first");
  }
  if (space == Space::Parameter) {
    const std::span<std::byte> parameters = warp.block->grid().parameters();
    checkBounds(execution, lanes, parameters.size(), "the kernel's parameters");
    load(operation, execution.banks, {parameters.data(), low_, lanes});
    return;
  }
  const Code& code = warp.block->grid().code();
  checkBounds(execution, lanes, code.localLimit, "the thread's local memory and stack");
  Row offsets;
  for (uint32_t lane = 0; lane < warpLanes; ++lane) offsets[lane] = fromStackBase(code, low_[lane]);
  growLocal(warp, highest(offsets, lanes));
  for (uint32_t lane = 0; lane < warpLanes; ++lane) offsets[lane] = localOffset(lane, offsets[lane]);
  transfer(operation, nullptr, execution.banks, {warp.local.data(), offsets, lanes});
  localLanes_ = lanes;
}

void MemoryAccess::coalesce(const Execution& execution, LaneMask lanes) {
  if (execution.warp->block->sanitizer() != nullptr) sanitizeGlobal(execution, lanes);
  size_t count = sortIntoLinesWidely(low_, high_, lanes, lineOffsets_, lines_.data());
  if (count == 0) count = sortIntoLines(low_, high_, lanes, lineOffsets_, lines_.data());
  for (LineAccess& line : std::span(lines_).first(count)) {
    line.bytes = execution.surroundings->memory.wholeLine(line.line);
    if (line.bytes == nullptr) line.bytes = checkPartialLine(execution, line.lanes);
  }
  lineCount_ = count;
}

/// For mapped bytes. A texture's texels are merged into lines.
void MemoryAccess::addLines(Address address, uint32_t bytes, const DeviceMemory& memory) {
  for (const Address end = address + bytes; address < end; address = roundUp(address + 1, lineBytes)) {
    const Line line = address / lineBytes;
    const uint32_t last = (std::min(end, (line + 1) * lineBytes) - 1) % lineBytes / sectorBytes;
    const auto sectors = static_cast<SectorMask>((2U << last) - (1U << address % lineBytes / sectorBytes));
    const std::span used(lines_.data(), operation_->form == AccessForm::Texture ? lineCount_ : 0);
    if (const auto same = std::ranges::find(used, line, &LineAccess::line); same != used.end()) {
      same->sectors |= sectors;
      continue;
    }
    if (lineCount_ == lines_.size()) lines_.emplace_back();
    lines_[lineCount_++] = {line, memory.translate(line * lineBytes), 1, sectors};
  }
}

std::byte* localByte(Warp& warp, uint32_t lane, uint32_t address) {
  const uint32_t limit = warp.block->grid().code().localLimit;
  if (address >= limit) {
    throwFault(warp, lane, FaultKind::IllegalAddress,
               fmt::format("the thread's stack overflowed its {} bytes; make the recursion shallower", limit));
  }
  address = fromStackBase(warp.block->grid().code(), address);
  growLocal(warp, address);
  return &warp.local[localOffset(lane, address)];
}

std::byte readGenericByte(const Execution& execution, uint32_t lane, Address address) {
  Warp& warp = *execution.warp;
  const std::span<std::byte> shared = warp.block->shared();
  const std::span<std::byte> parameters = warp.block->grid().parameters();
  const Address ownShared = sharedWindow + (warp.block->reachesPeers() ? warp.block->rank() << clusterRankShift : 0);
  if (address - ownShared < shared.size()) return shared[address - ownShared];
  if (address - parameterWindow < parameters.size()) return parameters[address - parameterWindow];
  if (address - localWindow < warp.block->grid().code().localLimit) {
    return *localByte(warp, lane, static_cast<uint32_t>(address));
  }
  if (execution.surroundings->memory.find(address)) {
    std::byte value{};
    execution.surroundings->readGlobal(address, {&value, 1});
    return value;
  }
  throwFault(warp, lane, FaultKind::IllegalAddress,
             fmt::format("printf or assert read address {:#x}, which is {}; check that the arguments match the format",
                         address, execution.surroundings->memory.describe(address)));
}

}  // namespace warpsim
