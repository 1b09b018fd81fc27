// Sampled launches: their answers against the host's, and their times and counters against full timing.
#include <doctest/doctest.h>

#include <algorithm>

#include "tests/simulator/rig.h"

namespace warpsim {
namespace {

/// A wave is 8 blocks.
const std::vector<std::string> smallGpu{"sm.count=2", "l2.size=640KiB"};
constexpr uint32_t gridBlocks = 4000;

/// Thread `id` steps `x = 3x + id` as often as `trips` leaves in %r1, from its word of data, and stores x there.
TestKernel stepping(const std::string& trips, uint32_t blocks = gridBlocks, const std::string& after = "") {
  return {.body = trips + R"(
    ld.global.u32 %r2, [%mine];
  again:
    mad.lo.u32 %r2, %r2, 3, %id; sub.u32 %r1, %r1, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra again;
    st.global.u32 [%mine], %r2;)" +
                  after,
          .blocks = blocks,
          .maxBlocksPerSm = 4};
}

template <class Trips>
std::vector<uint32_t> stepped(uint32_t blocks, Trips tripsOfBlock) {
  return tabulate(blocks * 32, [&](uint32_t id) {
    uint32_t value = 0;
    for (uint32_t trip = tripsOfBlock(id / 32); trip > 0; --trip) value = value * 3 + id;
    return value;
  });
}

const std::string evenTrips = "mov.u32 %r1, 8;";
uint32_t eight(uint32_t /*block*/) { return 8; }

double errorOf(const LaunchResult& sampled, const LaunchResult& full) {
  return std::abs(static_cast<double>(cyclesOf(sampled)) / static_cast<double>(cyclesOf(full)) - 1);
}

Sampling samplingOf(const LaunchResult& result) {
  REQUIRE(result.sampling);
  return result.sampling.value_or(Sampling{});
}

TEST_CASE("an even grid is mostly untimed, and has the answers, counts and time of full timing") {
  const TestKernel kernel = stepping(evenTrips);
  const LaunchResult full = Rig(smallGpu).run(kernel);
  Rig rig(smallGpu, Mode::Sampled);
  const LaunchResult sampled = rig.run(kernel);
  CHECK(rig.words(size_t{gridBlocks} * 32) == stepped(gridBlocks, eight));
  CHECK(samplingOf(sampled).timedShare < 0.2);
  CHECK(samplingOf(sampled).timedShare == doctest::Approx(1.0 * samplingOf(sampled).timedBlocks / gridBlocks));
  CHECK(errorOf(sampled, full) < 0.03);
  CHECK(sampled.sm.instructions.warpInstructions == full.sm.instructions.warpInstructions);
  CHECK(sampled.sm.global[AccessKind::Store].sectors == gridBlocks * 4);
  CHECK(sampled.memory.l2Sectors[AccessKind::Load] == gridBlocks * 4);
  CHECK(sampled.memory.dramSectorsRead == doctest::Approx(gridBlocks * 4).epsilon(0.05));
  CHECK(sampled.sm.activeCycles == doctest::Approx(full.sm.activeCycles).epsilon(0.08));
  CHECK(sampled.sm.warpCycles == doctest::Approx(full.sm.warpCycles).epsilon(0.08));
  CHECK(std::ranges::all_of(sampled.blocks, [](const BlockTrace& block) { return block.end > block.start; }));
  CHECK_FALSE(full.sampling);
}

TEST_CASE("irregular work gets more detail") {
  std::string trips;
  uint32_t (*tripsOfBlock)(uint32_t) = nullptr;
  SUBCASE("a triangular loop") {
    trips = "shr.u32 %r1, %block, 5; add.u32 %r1, %r1, 1;";
    tripsOfBlock = [](uint32_t block) { return block / 32 + 1; };
  }
  SUBCASE("a slow block late in the grid") {
    trips = "setp.eq.u32 %p1, %block, 3400; selp.u32 %r1, 5000, 8, %p1;";
    tripsOfBlock = [](uint32_t block) { return block == 3400 ? 5000U : 8U; };
  }
  SUBCASE("a slow block in the first wave") {
    trips = "setp.eq.u32 %p1, %block, 3; selp.u32 %r1, 5000, 8, %p1;";
    tripsOfBlock = [](uint32_t block) { return block == 3 ? 5000U : 8U; };
  }
  SUBCASE("a second half with less to do") {
    trips = "setp.lt.u32 %p1, %block, 1900; selp.u32 %r1, 40, 8, %p1;";
    tripsOfBlock = [](uint32_t block) { return block < 1900 ? 40U : 8U; };
  }
  Rig rig(smallGpu, Mode::Sampled);
  const LaunchResult sampled = rig.run(stepping(trips));
  CHECK(rig.words(size_t{gridBlocks} * 32) == stepped(gridBlocks, tripsOfBlock));
  CHECK(errorOf(sampled, Rig(smallGpu).run(stepping(trips))) < 0.05);
  const LaunchResult even = Rig(smallGpu, Mode::Sampled).run(stepping("mov.u32 %r1, 40;"));
  CHECK(samplingOf(sampled).timedBlocks > samplingOf(even).timedBlocks);
}

TEST_CASE("a block that is taken back leaves no atomic and no text behind") {
  TestKernel kernel = stepping(R"(
    red.global.add.u32 [%data+1048576], 1;
    setp.ne.u32 %p2, %id, 32000; @%p2 bra quiet;
    { .param .b64 format; .param .b64 values; .param .b32 count;
      cvta.global.u64 %d1, text; st.param.b64 [format], %d1; st.param.b64 [values], 0;
      call (count), vprintf, (format, values); }
  quiet:
    setp.eq.u32 %p1, %block, 1000; selp.u32 %r1, 200, 8, %p1;)");
  kernel.preamble = R"(.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
    .global .b8 text[3] = {104, 105, 0};)";
  Rig rig(smallGpu, Mode::Sampled);
  CHECK(samplingOf(rig.run(kernel)).timedShare < 0.5);
  CHECK(rig.data[1 << 18] == gridBlocks * 32);
  CHECK(rig.printed == "hi");
  CHECK(rig.words(size_t{gridBlocks} * 32) ==
        stepped(gridBlocks, [](uint32_t block) { return block == 1000 ? 200 : 8; }));
}

TEST_CASE("timed and untimed blocks that wait for each other all end") {
  // Each block waits for the depth that its partner publishes, and publishes one more.
  const auto linked = [](const std::string& partner, bool publishesFirst) {
    const std::string publish = "add.u32 %r4, %r4, 1; st.volatile.global.u32 [%d1+1048576], %r4;";
    return stepping(evenTrips, gridBlocks,
                    "mad.wide.u32 %d1, %block, 4, %data; mov.u32 %r4, 0;" + (publishesFirst ? publish : "") + partner +
                        R"(setp.lt.s32 %p1, %r3, 0; @%p1 bra done; mad.wide.u32 %d2, %r3, 4, %data;
                        wait: ld.volatile.global.u32 %r4, [%d2+1048576]; setp.eq.u32 %p1, %r4, 0; @%p1 bra wait;
                        done:)" +
                        (publishesFirst ? "" : publish));
  };
  Rig rig(smallGpu, Mode::Sampled);
  SUBCASE("for an earlier block") {
    const TestKernel kernel = linked("sub.s32 %r3, %block, 2;", false);
    const LaunchResult sampled = rig.run(kernel);
    CHECK(rig.words(gridBlocks, 1 << 18) == tabulate(gridBlocks, [](uint32_t block) { return block / 2 + 1; }));
    CHECK(samplingOf(sampled).timedShare < 0.5);
    // Polling has several steady rates, which the estimate must own up to.
    CHECK(samplingOf(sampled).error < 0.12);
    CHECK(errorOf(sampled, Rig(smallGpu).run(kernel)) < 2 * samplingOf(sampled).error);
  }
  SUBCASE("for a later one") {
    const TestKernel kernel = linked("xor.b32 %r3, %block, 1;", true);
    const LaunchResult sampled = rig.run(kernel);
    CHECK(rig.words(gridBlocks, 1 << 18) == std::vector<uint32_t>(gridBlocks, 1));
    CHECK(errorOf(sampled, Rig(smallGpu).run(kernel)) < 0.05);
  }
  SUBCASE("for one that never comes") {
    const std::string failure =
        rig.failureOf(linked("setp.eq.u32 %p1, %block, 1000; selp.s32 %r3, 5000, -1, %p1;", true));
    CHECK(failure.find("deadlock") != std::string::npos);
  }
}

TEST_CASE("a fault in an untimed block is reported") {
  Rig rig(smallGpu, Mode::Sampled);
  const std::string failure =
      rig.failureOf(stepping(evenTrips, gridBlocks, "setp.eq.u32 %p1, %block, 500; @%p1 st.global.u32 [%mine+2], 0;"));
  CHECK(failure.find("misaligned") != std::string::npos);
  CHECK(failure.find("(500, 0, 0)") != std::string::npos);
}

TEST_CASE("untimed blocks leave their lines in L2") {
  Rig rig(smallGpu, Mode::Sampled);
  REQUIRE(samplingOf(rig.run(stepping(evenTrips, 1000))).timedShare < 0.5);
  Launch next = rig.prepare(stepping(evenTrips, 1000));
  next.mode = Mode::Timing;
  rig.gpu.submit(next, 0);
  CHECK(rig.gpu.advance().value_or(LaunchResult{.memory = {.dramSectorsRead = 4000}}).memory.dramSectorsRead < 200);
}

TEST_CASE("a launch that is timed in full after all says why") {
  Rig rig(smallGpu, Mode::Sampled);
  const LaunchResult clocked = rig.run(stepping(evenTrips, 400, "mov.u32 %r3, %clock; st.global.u32 [%mine], %r3;"));
  CHECK(clocked.whyInFull == "the kernel reads the clock");
  CHECK(samplingOf(clocked).timedBlocks == 400);
  CHECK(rig.run(stepping(evenTrips, 16)).whyInFull == "it has too few waves of blocks");
}

TEST_CASE("auto times a small launch in full, and samples a large one") {
  const LaunchResult small = Rig(smallGpu, Mode::Auto).run(stepping(evenTrips));
  CHECK_FALSE(small.sampling);
  CHECK(small.whyInFull.empty());
  CHECK(cyclesOf(small) == cyclesOf(Rig(smallGpu).run(stepping(evenTrips))));

  // 30,000 blocks of 900 instructions, most of which need not run.
  Rig rig(smallGpu, Mode::Auto);
  Launch large = rig.prepare(stepping("mov.u32 %r1, 300;", 30'000));
  large.skipsUntimedBlocks = true;
  rig.gpu.submit(large, 0);
  CHECK(samplingOf(rig.gpu.advance().value_or(LaunchResult{})).timedShare < 0.02);
}

TEST_CASE("skipped blocks do not run, but count in the time") {
  std::vector<std::string> settings{"sm.count=2"};
  SUBCASE("once L2 has turned over") {
    settings.insert(settings.end(), {"l2.size=32KiB", "l2.slices=4", "dram.bandwidth=30GB/s", "dram.channels=4"});
  }
  SUBCASE("at once, if DRAM is nearly idle") {}
  Rig rig(settings, Mode::Sampled);
  Launch launch = rig.prepare(stepping(evenTrips));
  launch.skipsUntimedBlocks = true;
  rig.gpu.submit(launch, 0);
  const LaunchResult sampled = rig.gpu.advance().value_or(LaunchResult{});
  const LaunchResult full = Rig(settings).run(stepping(evenTrips));
  uint64_t unwritten = 0;
  for (size_t block = 0; block < gridBlocks; ++block) unwritten += rig.data[block * 32 + 1] == 0 ? 1 : 0;
  CHECK(unwritten > gridBlocks / 2);
  CHECK(samplingOf(sampled).skippedBlocks == unwritten);
  CHECK(errorOf(sampled, full) < 0.03);
  CHECK(sampled.sm.instructions.warpInstructions == full.sm.instructions.warpInstructions);
}

TEST_CASE("a repeated launch takes an earlier one's time, until it behaves otherwise") {
  const TestKernel kernel = stepping("ld.global.u32 %r1, [%data+1048576]; red.global.add.u32 [%data+2097152], 1;", 12);
  Rig rig(smallGpu, Mode::Sampled);
  Rig full(smallGpu);
  const Launch launch = rig.prepare(kernel);
  const Launch fullLaunch = full.prepare(kernel);
  std::string reused;
  for (uint32_t round = 0; round < 20; ++round) {
    rig.data[1 << 18] = full.data[1 << 18] = round == 16 ? 90 : 60;
    rig.gpu.submit(launch, 0);
    full.gpu.submit(fullLaunch, 0);
    const LaunchResult sampled = rig.gpu.advance().value_or(LaunchResult{});
    CHECK(errorOf(sampled, full.gpu.advance().value_or(LaunchResult{})) < 0.03);
    reused += samplingOf(sampled).reused ? 'r' : 't';
  }
  CHECK(reused == "tttrrrrrrrrtrrrrtrrr");
  CHECK(rig.data[1 << 19] == 20 * 12 * 32);
  CHECK(rig.words(size_t{12} * 32) == full.words(size_t{12} * 32));
}

TEST_CASE("a launch that is queued behind a sampled one waits for its untimed blocks too") {
  const auto lastEnd = [](Mode mode) {
    Rig rig(smallGpu, mode);
    rig.gpu.submit(rig.prepare(stepping(evenTrips)), 0);
    rig.gpu.submit(rig.prepare(stepping(evenTrips)), 0);
    while (rig.gpu.advance()) {
    }
    return static_cast<double>(rig.gpu.now());
  };
  CHECK(lastEnd(Mode::Sampled) == doctest::Approx(lastEnd(Mode::Timing)).epsilon(0.03));
}

}  // namespace
}  // namespace warpsim
