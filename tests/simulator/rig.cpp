#include "tests/simulator/rig.h"

#include <cstdlib>
#include <cstring>

#include "frontend/module.h"
#include "simulator/config/load.h"

namespace warpsim {

namespace {

std::vector<std::string> withDeepPrefetch(std::vector<std::string> settings) {
  settings.insert(settings.begin(), "fetch.prefetch_lines=64");
  return settings;
}

}  // namespace

Rig::Rig(const std::vector<std::string>& settings, Mode mode, std::optional<Cycle> window, uint64_t words,
         uint32_t hostThreads)
    : config(loadConfig("h100", withDeepPrefetch(settings))),
      memory(config.dram.bytes),
      address(*memory.allocate(4 * words)),
      data(reinterpret_cast<uint32_t*>(memory.translate(address)), words),
      gpu(config, memory,
          {.onPrint = [this](std::string_view text) { printed += text; }, .maxWindow = window, .threads = hostThreads}),
      mode_(mode) {
  setenv("WARPSIM_CUDA", "none", 1);  // The same occupancy, and no wait for ptxas, on every machine.
}

Launch Rig::prepare(const TestKernel& test) {
  const std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n" + test.preamble + R"(
.visible .entry kernel(.param .u64 data) {
  .reg .b32 %r<16>, %thread, %block, %id; .reg .b64 %d<8>, %data, %mine; .reg .f32 %f<8>; .reg .pred %p<4>;
  ld.param.u64 %data, [data]; mov.u32 %thread, %tid.x; mov.u32 %block, %ctaid.x;
  mad.lo.u32 %id, %block, %ntid.x, %thread; mad.wide.u32 %mine, %id, 4, %data;
)" + test.body + "\n}\n";
  const auto module = std::make_shared<Module>(ModuleSource{"test.ptx", ptx}, config, memory);
  modules_.push_back(module);
  Launch launch{.kernel = module->kernel("kernel"),
                .grid = {test.blocks},
                .block = {test.threads},
                .dynamicSharedBytes = test.dynamicShared,
                .parameters = std::vector<std::byte>(sizeof(address)),
                .mode = mode_,
                .flushCaches = test.flushCaches};
  std::memcpy(launch.parameters.data(), &address, sizeof(address));
  launch.demand = {.threads = test.threads,
                   .registersPerThread = launch.kernel->registersPerThread,
                   .sharedBytes = launch.kernel->staticSharedBytes + test.dynamicShared,
                   .barriers = launch.kernel->barriers,
                   .maxBlocksPerSm = test.maxBlocksPerSm};
  launch.occupancy = computeOccupancy(config, launch.demand);
  return launch;
}

LaunchResult Rig::run(const TestKernel& kernel) {
  gpu.submit(prepare(kernel), 0);
  return *gpu.advance();
}

std::string Rig::failureOf(const TestKernel& kernel) {
  try {
    run(kernel);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

std::vector<uint32_t> Rig::words(size_t count, size_t first) const {
  const std::span<uint32_t> part = data.subspan(first, count);
  return {part.begin(), part.end()};
}

std::string repeat(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace warpsim
