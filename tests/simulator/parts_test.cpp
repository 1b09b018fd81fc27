// The model's parts, each alone.
#include <doctest/doctest.h>

#include <set>

#include "simulator/config/load.h"
#include "simulator/memory/memory_system.h"
#include "simulator/sm/bank_conflicts.h"
#include "simulator/sm/sub_core.h"
#include "simulator/state/device_memory.h"

namespace warpsim {
namespace {

template <class Function>
uint32_t passes(uint32_t bytes, AccessKind kind, Function address) {
  Row row;
  for (uint32_t lane = 0; lane < warpLanes; ++lane) row[lane] = address(lane);
  return countBankPasses(row, allLanes, bytes, kind, 32).taken;
}

TEST_CASE("bank conflicts follow the width of the access") {
  using enum AccessKind;
  CHECK(passes(4, Load, [](uint32_t) { return 64; }) == 1);
  CHECK(passes(4, Atomic, [](uint32_t) { return 64; }) == 32);
  CHECK(passes(1, Store, [](uint32_t lane) { return lane; }) == 1);
  CHECK(passes(4, Load, [](uint32_t lane) { return lane / 16 * 128; }) == 2);
  CHECK(passes(8, Load, [](uint32_t lane) { return lane * 8; }) == 2);
  CHECK(passes(8, Load, [](uint32_t lane) { return lane / 2 * 8; }) == 1);
  CHECK(passes(8, Store, [](uint32_t lane) { return lane / 2 * 8; }) == 2);
  CHECK(passes(16, Load, [](uint32_t lane) { return lane * 16; }) == 4);
  CHECK(passes(16, Load, [](uint32_t lane) { return lane * 128; }) == 32);
}

std::vector<uint32_t> issueOrder(const std::string& policy) {
  SubCore subCore({.scheduler = policy, .twoLevelActiveWarps = 2}, 5);
  for (int warp = 0; warp < 3; ++warp) subCore.wake(subCore.takeSlot(), Pipe::Fp32, 0, warp == 0 ? 1 : 0);
  std::vector<uint32_t> order;
  for (Cycle now = 0; now < 6; ++now) {
    order.push_back(subCore.issue(now)->slot);
    if (now == 2) subCore.scheduler().suspend(order.back());
    subCore.wake(order.back(), Pipe::Fp32, now, now == 2 ? 100 : now + 1);
  }
  return order;
}

TEST_CASE("each scheduler has its own order") {
  // Warp 0 is the oldest but wakes a cycle late, and the third warp to issue then waits long.
  CHECK(issueOrder("gto") == std::vector<uint32_t>{1, 1, 1, 0, 0, 0});
  CHECK(issueOrder("lrr") == std::vector<uint32_t>{1, 2, 0, 1, 2, 1});
  CHECK(issueOrder("two_level") == std::vector<uint32_t>{1, 2, 1, 2, 0, 2});
}

TEST_CASE("the hardware's policy prefers the older block, whose warps take turns") {
  SubCore subCore({.scheduler = "hardware"}, 5);
  const uint32_t first = subCore.takeSlot();
  const uint32_t sibling = subCore.takeSlot(slotBit(first));
  const uint32_t younger = subCore.takeSlot();
  WarpScheduler& scheduler = subCore.scheduler();
  const SlotMask all = slotBit(first) | slotBit(sibling) | slotBit(younger);
  CHECK(scheduler.choose(all, 0) == first);
  CHECK(scheduler.choose(all & ~slotBit(first), 0) == sibling);
  CHECK(scheduler.choose(all & ~slotBit(sibling), 0) == first);
  CHECK(scheduler.choose(slotBit(younger), 0) == younger);
  CHECK(scheduler.choose(all, 0) == younger);
  CHECK(scheduler.choose(all & ~slotBit(younger), 0) == sibling);

  scheduler.makeYoungest(sibling);  // It spins.
  CHECK(scheduler.choose(all & ~slotBit(first), 0) == younger);
}

TEST_CASE("a sub-core sleeps until its next timer or its pipe is free") {
  SubCore subCore({.scheduler = "gto"}, 5);
  const uint32_t slot = subCore.takeSlot();
  CHECK(subCore.nextEvent() == never);
  subCore.wake(slot, Pipe::Fp64, 0, 1000);
  CHECK_FALSE(subCore.issue(999));
  CHECK(subCore.issue(1000));
  subCore.occupy(Pipe::Fp64, 1000, 8 * ticksPerCycle);
  subCore.wake(slot, Pipe::Fp64, 1000, 1003);
  CHECK_FALSE(subCore.issue(1003));
  CHECK(subCore.nextEvent() == 1008);
  CHECK(subCore.issue(1008)->throttledCycles == 5);
}

TEST_CASE("a dense range is spread evenly over any count") {
  for (const uint32_t count : {1, 7, 97}) {
    std::set<uint32_t> places;
    for (uint32_t index = 5 * count; index < 6 * count; ++index) places.insert(spread(index, count).place);
    CHECK(places.size() == count);
    CHECK(*places.rbegin() == count - 1);
  }
}

TEST_CASE("a tag array evicts the least recently used line, with its dirty sectors") {
  TagArray tags("lru");
  tags.reset(2 * lineBytes, 2);
  Tag evicted;
  tags.claim({1}, 1, evicted)->valid = 3;
  tags.claim({2}, 2, evicted)->dirty = 4;
  CHECK(tags.use({1}, 1) == 3);
  tags.claim({3}, 3, evicted);
  CHECK((evicted.line == 2 && evicted.dirty == 4));
  CHECK(tags.peek(2, 2) == nullptr);
}

TEST_CASE("a calendar keeps order within a cycle, near or far") {
  Calendar<int> calendar;
  std::vector<int> seen;
  calendar.schedule(5000, 2);
  calendar.schedule(4500, 1);
  while (calendar.next() != never) {
    calendar.drain(calendar.next(), [&](int event) {
      seen.push_back(event);
      if (event < 3) calendar.schedule(5000, event + 2);
    });
  }
  CHECK(seen == std::vector{1, 2, 3, 4});
}

TEST_CASE("a DRAM channel serves an open row first, and sooner") {
  DramChannel channel({.bytesPerSecond = 32e9,
                       .latencySeconds = 100e-9,
                       .channels = 1,
                       .banks = 1,
                       .rowMissSeconds = 30e-9,
                       .queueDepth = 8},
                      1e9, 0);
  channel.enqueue(0, {.row = 1, .sectors = 1});
  CHECK(channel.nextDecision() == 30);
  CHECK(channel.decide(30)->done == 100);
  channel.enqueue(200, {.row = 2, .sectors = 1});
  channel.enqueue(200, {.row = 1, .sectors = 4});
  const DramTransfer hit = *channel.decide(200);
  CHECK(hit.rowHit);
  CHECK(hit.done == 273);
}

TEST_CASE("an L2 hit does not queue behind an earlier miss, and misses on one sector merge") {
  const GpuConfig config = loadConfig("h100", {"l2.partitions=1", "l2.slices=1"});
  MemorySystem memory(config);
  MemoryCounters counters;
  memory.receive(
      0, {.line = 1, .counters = &counters, .token = 0, .kind = AccessKind::Store, .sectors = 1, .wholeSectors = 1});
  memory.receive(100, {.line = 2, .counters = &counters, .token = 1, .sectors = 1});
  memory.receive(110, {.line = 2, .counters = &counters, .token = 2, .sectors = 1});
  memory.receive(120, {.line = 1, .counters = &counters, .token = 3, .sectors = 1});
  memory.runUntil(never);
  const std::vector<MemoryReply>& replies = memory.replies();
  REQUIRE(replies.size() == 4);
  CHECK(replies[1].token == 3);
  CHECK(replies[1].arrival == 120 + MemorySystem::shortestReply(config));
  CHECK(replies[2].arrival == replies[3].arrival);
  CHECK(counters.dramSectorsRead == config.l2.fetchBytes / sectorBytes);
}

TEST_CASE("device memory is bounded, reused and zeroed, and its addresses repeat") {
  DeviceMemory memory(8 << 20);
  const Address small = *memory.allocate(100);
  const Address neighbour = *memory.allocate(1);
  CHECK(small == DeviceMemory(8 << 20).allocate(100));
  CHECK(memory.bytesAt(small, 101) == nullptr);
  *memory.bytesAt(small, 100) = std::byte{1};
  const Address large = *memory.allocate(5 << 20);
  CHECK_FALSE(memory.allocate(2 << 20));
  CHECK(memory.release(large));
  CHECK_FALSE(memory.release(large));
  CHECK(memory.translate(large) == nullptr);
  CHECK(memory.release(small));
  int rests = 0;
  for (Address next = *memory.allocate(50); next != small; next = *memory.allocate(50), ++rests) memory.release(next);
  CHECK(rests == 1024);
  CHECK(*memory.translate(small) == std::byte{0});
  CHECK((memory.release(small) && memory.release(neighbour)));
  CHECK(memory.freeBytes() == 8 << 20);

  const Address mapped = *memory.allocate(4, MemoryKind::Mapped);
  CHECK(reinterpret_cast<Address>(memory.translate(mapped)) == mapped);
}

}  // namespace
}  // namespace warpsim
