// A GPU with a buffer, on which tests run kernels that they write in PTX.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "simulator/gpu/gpu.h"

namespace warpsim {

struct TestKernel {
  /// The body of `kernel(data)`. It starts with %data, %thread (in its block), %block, %id (in the grid) and %mine
  /// (the address of data[%id]), and may use %r<16>, %d<8>, %f<8> and %p<4>.
  std::string body;
  uint32_t blocks = 1;
  uint32_t threads = 32;
  std::string preamble;  ///< Variables and functions.
  uint32_t dynamicShared = 0;
  std::optional<uint32_t> maxBlocksPerSm;
  bool flushCaches = false;
};

class Rig {
 public:
  /// An H100 with these settings, and zeroed data. Unless they say otherwise, short code is never waited for.
  explicit Rig(const std::vector<std::string>& settings = {}, Mode mode = Mode::Timing,
               std::optional<Cycle> window = std::nullopt, uint64_t words = 1 << 20, uint32_t hostThreads = 1);

  /// Runs it to its end.
  LaunchResult run(const TestKernel& kernel);
  Launch prepare(const TestKernel& kernel);
  /// The message of what running it throws; empty if nothing is thrown.
  std::string failureOf(const TestKernel& kernel);

  [[nodiscard]] std::vector<uint32_t> words(size_t count, size_t first = 0) const;

  GpuConfig config;
  DeviceMemory memory;
  Address address;
  std::span<uint32_t> data;
  std::string printed;
  Gpu gpu;

 private:
  Mode mode_;
  std::vector<std::shared_ptr<void>> modules_;
};

inline Cycle cyclesOf(const LaunchResult& result) { return result.end - result.start; }
std::string repeat(const std::string& text, size_t times);

/// {f(0), ..., f(count - 1)}
template <class Function>
std::vector<uint32_t> tabulate(uint32_t count, Function function) {
  std::vector<uint32_t> values(count);
  for (uint32_t index = 0; index < count; ++index) values[index] = function(index);
  return values;
}

}  // namespace warpsim
