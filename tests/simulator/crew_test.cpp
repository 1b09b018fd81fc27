// Host threads change no result. `scripts/test races` runs these under ThreadSanitizer.
#include <doctest/doctest.h>

#include <tuple>

#include "tests/simulator/rig.h"

namespace warpsim {
namespace {

/// Each trip's addresses depend on what the last one found, so any difference in order grows.
const std::string racing = R"(
  mov.u32 %r1, %id; mov.u32 %r5, 0;
again:
  mul.lo.u32 %r1, %r1, 2654435761; shr.u32 %r2, %r1, 20; mad.wide.u32 %d1, %r2, 4, %data;
  atom.global.add.u32 %r3, [%d1], %r1; add.u32 %r1, %r1, %r3; st.global.u32 [%d1+16384], %r1;
  bfe.u32 %r2, %r1, 8, 12; mad.wide.u32 %d1, %r2, 4, %data; ld.global.u32 %r3, [%d1+16384]; xor.b32 %r1, %r1, %r3;
  mov.u32 %r4, %cluster_nctarank; rem.u32 %r4, %r1, %r4; mov.u32 %r3, tile; and.b32 %r2, %r1, 252; add.u32 %r3, %r3, %r2;
  mapa.shared::cluster.u32 %r3, %r3, %r4; atom.shared::cluster.exch.b32 %r3, [%r3], %r1; add.u32 %r1, %r1, %r3;
  add.u32 %r5, %r5, 1; setp.lt.u32 %p0, %r5, 2; @%p0 bra again;
  st.global.u32 [%mine+32768], %r1; barrier.cluster.arrive; barrier.cluster.wait;)";

TEST_CASE("a racy kernel has the same answers, time and counters on any number of host threads") {
  Mode mode = Mode::Timing;
  uint32_t blocks = 48;
  std::optional<Dim3> cluster;
  SUBCASE("blocks") {}
  SUBCASE("clusters") { cluster = Dim3{4}; }
  SUBCASE("sampled clusters") {
    mode = Mode::Sampled;
    blocks = 1200;
    cluster = Dim3{2};
  }
  const auto outcome = [&](uint32_t hostThreads) {
    Rig rig({"sm.count=18", "cluster.gpc_sizes=[4]"}, mode, std::nullopt, 1 << 15, hostThreads);
    Launch launch = rig.prepare({.body = racing,
                                 .blocks = blocks,
                                 .threads = mode == Mode::Timing ? 32U : 4U,
                                 .preamble = ".shared .align 4 .u32 tile[64];",
                                 .maxBlocksPerSm = 2});
    launch.cluster = cluster;
    rig.gpu.submit(launch, 0);
    const LaunchResult result = rig.gpu.advance().value_or(LaunchResult{});
    CHECK((result.sampling.value_or(Sampling{}).timedShare < 1) == (mode == Mode::Sampled));
    return std::tuple(rig.words(1 << 15), result.end, result.sm.stalls, result.memory.l2SectorHits);
  };
  const auto alone = outcome(1);
  for (const uint32_t hostThreads : {2, 7, 16}) CHECK(outcome(hostThreads) == alone);
}

}  // namespace
}  // namespace warpsim
