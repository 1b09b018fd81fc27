#include "runtime/transfers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/status.h"
#include "simulator/hot_memory.h"

namespace warpsim {
namespace {

/// An asynchronous copy from pageable memory takes its bytes at the call, up to this many. A larger one waits.
constexpr uint64_t stagingBytes = uint64_t{64} << 10;

uint64_t offsetOf(Rows rows, uint64_t row, uint64_t slice) { return row * rows.pitch + slice * rows.slicePitch; }

/// The host's view of the first row.
std::byte* resolve(const Allocations& allocations, Rows rows, Extent extent) {
  require(extent.height == 1 || rows.pitch >= extent.width, Status::InvalidPitchValue);
  uint64_t slice = 0;
  uint64_t all = 0;
  require(!__builtin_mul_overflow(rows.pitch, extent.height - 1, &slice) &&
          !__builtin_add_overflow(slice, extent.width, &slice) &&
          !__builtin_mul_overflow(rows.slicePitch, extent.depth - 1, &all) &&
          !__builtin_add_overflow(all, slice, &all));
  require(extent.depth == 1 || rows.slicePitch >= slice);
  return allocations.view(rows.first, all);
}

/// Calls `write(bytes, row, slice)` for each row.
template <class Write>
void writeRows(Allocations& allocations, Rows rows, Extent extent, const Write& write) {
  std::byte* first = resolve(allocations, rows, extent);
  const bool kernelsReachIt = allocations.containing(rows.first).residence != Residence::Pageable;
  for (uint64_t slice = 0; slice < extent.depth; ++slice) {
    for (uint64_t row = 0; row < extent.height; ++row) {
      const uint64_t offset = offsetOf(rows, row, slice);
      if (kernelsReachIt) preferHugePages(first + offset, extent.width);
      write(first + offset, row, slice);
      if (kernelsReachIt) allocations.markWritten(rows.first + offset, extent.width);
    }
  }
}

void apply(Allocations& allocations, const Copy& copy) {
  const std::byte* source = resolve(allocations, copy.from, copy.extent);
  writeRows(allocations, copy.to, copy.extent, [&](std::byte* bytes, uint64_t row, uint64_t slice) {
    std::memmove(bytes, source + offsetOf(copy.from, row, slice), copy.extent.width);
  });
}

void apply(Allocations& allocations, const Fill& fill) {
  const uint64_t width = fill.extent.width;
  writeRows(allocations, fill.to, fill.extent, [&](std::byte* bytes, uint64_t /*row*/, uint64_t /*slice*/) {
    if (fill.valueBytes == 1) {
      std::memset(bytes, static_cast<uint8_t>(fill.value), width);
      return;
    }
    std::memcpy(bytes, &fill.value, fill.valueBytes);
    for (uint64_t done = fill.valueBytes; done < width; done *= 2) {
      std::memcpy(bytes + done, bytes, std::min(done, width - done));
    }
  });
}

Residence residenceOf(const Allocations& allocations, Rows rows) {
  return allocations.containing(rows.first).residence;
}

bool isOnDevice(Residence residence) { return residence == Residence::Device || residence == Residence::Managed; }

Route routeOf(Residence to, Residence from) {
  if (isOnDevice(to)) return isOnDevice(from) ? Route::WithinDevice : Route::ToDevice;
  return isOnDevice(from) ? Route::ToHost : Route::HostOnly;
}

/// Work within the device costs what a launch costs, and moves `dramPasses` times its bytes at DRAM's peak rate.
Cycle durationOf(const GpuConfig& gpu, Route route, Extent extent, int dramPasses) {
  const auto bytes = static_cast<double>(extent.bytes());
  switch (route) {
    case Route::HostOnly: return 0;
    case Route::WithinDevice:
      return toCycles(gpu,
                      gpu.launch.startSeconds + dramPasses * bytes / gpu.dram.bytesPerSecond + gpu.launch.endSeconds);
    default: return toCycles(gpu, gpu.host.linkLatencySeconds + bytes / gpu.host.linkBytesPerSecond);
  }
}

}  // namespace

void checkTransfer(const Allocations& allocations, const Copy& copy) {
  if (copy.extent.empty()) return;
  resolve(allocations, copy.to, copy.extent);
  resolve(allocations, copy.from, copy.extent);
}

void checkTransfer(const Allocations& allocations, const Fill& fill) {
  require(fill.valueBytes == 1 || fill.valueBytes == 2 || fill.valueBytes == 4);
  require(fill.extent.width % fill.valueBytes == 0 && fill.to.first % fill.valueBytes == 0);
  if (fill.extent.empty()) return;
  resolve(allocations, fill.to, fill.extent);
  if (residenceOf(allocations, fill.to) == Residence::Pageable) {
    throw CallError(Status::InvalidValue, "the pointer is to ordinary host memory; use memset for that");
  }
}

Work transferWork(const GpuConfig& gpu, Allocations& allocations, const Copy& copy) {
  if (copy.extent.empty()) return {};
  const Route route = routeOf(residenceOf(allocations, copy.to), residenceOf(allocations, copy.from));
  return Transfer{route, durationOf(gpu, route, copy.extent, 2), [&allocations, copy] { apply(allocations, copy); },
                  copy.extent.bytes()};
}

Work transferWork(const GpuConfig& gpu, Allocations& allocations, const Fill& fill) {
  if (fill.extent.empty()) return {};
  const Route route = routeOf(residenceOf(allocations, fill.to), Residence::Device);
  return Transfer{route, durationOf(gpu, route, fill.extent, 1), [&allocations, fill] { apply(allocations, fill); },
                  fill.extent.bytes(), true};
}

TransferPlan planTransfer(const GpuConfig& gpu, Allocations& allocations, const Copy& copy, CallForm form) {
  if (copy.extent.empty()) return {};
  const Residence to = residenceOf(allocations, copy.to);
  const Residence from = residenceOf(allocations, copy.from);
  Work work = transferWork(gpu, allocations, copy);

  if (form == CallForm::Synchronous) return {std::move(work), to != Residence::Device || from != Residence::Device};
  if (routeOf(to, from) == Route::HostOnly || to == Residence::Pageable) return {std::move(work), true};
  if (from != Residence::Pageable) return {std::move(work), false};
  const Extent extent = copy.extent;
  if (extent.bytes() > stagingBytes) return {std::move(work), true};

  std::vector<std::byte> staged(extent.bytes());
  const auto packed = [extent](const std::vector<std::byte>& bytes) {
    return Rows{toAddress(bytes.data()), extent.width, extent.width * extent.height};
  };
  apply(allocations, Copy{packed(staged), copy.from, extent});
  std::get<Transfer>(work).apply = [=, &allocations, staged = std::move(staged)] {
    apply(allocations, Copy{copy.to, packed(staged), extent});
  };
  return {std::move(work), false};
}

TransferPlan planTransfer(const GpuConfig& gpu, Allocations& allocations, const Fill& fill, CallForm form) {
  return {transferWork(gpu, allocations, fill), form == CallForm::Synchronous && !fill.extent.empty() &&
                                                    residenceOf(allocations, fill.to) != Residence::Device};
}

Cycle toCycles(const GpuConfig& gpu, double seconds) {
  return static_cast<Cycle>(std::ceil(seconds * gpu.clocks.smHertz));
}

}  // namespace warpsim
