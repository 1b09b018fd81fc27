#include "simulator/state/shared_matrix.h"

#include <algorithm>
#include <cstring>

#include "simulator/state/shared_address.h"
#include "simulator/vectorised.h"

namespace warpsim {
namespace {

/// Gives the offset of the same unit of each line, and returns how far beyond `lowest` the farthest lies.
WARPSIM_VECTORISED uint32_t placeLines(Swizzle swizzle, uint32_t start, uint32_t groupShift, uint32_t groupBytes,
                                       uint32_t line, uint32_t lowest, std::span<uint32_t> offsets) {
  uint32_t farthest = 0;
  for (uint32_t& offset : offsets) {
    offset =
        swizzle.apply(start + (line >> groupShift) * groupBytes + (line & ((1U << groupShift) - 1)) * swizzle.width);
    farthest = std::max(farthest, offset - lowest);
    ++line;
  }
  return farthest;
}

}  // namespace

SharedMatrix SharedMatrix::of(uint64_t descriptor, Swizzle swizzle, bool transposed) {
  const auto bytesAt = [descriptor](uint32_t bit) { return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4; };
  swizzle.firstRow = descriptor >> 49 & 7;
  return {bytesAt(0), bytesAt(16), bytesAt(32), swizzle, transposed};
}

MatrixView readSharedMatrix(const Execution& execution, Block& block, const SharedMatrix& matrix,
                            const MatrixPart& part, std::vector<float>& storage) {
  constexpr uint32_t unit = 16;
  const uint32_t perUnit = part.padded ? unit : 8 * unit / bitsOf(part.element);
  const uint32_t width = matrix.swizzle.width;
  // Lines are what lies contiguous before the swizzle: rows, or if it is transposed the values of one k.
  const uint32_t lines = matrix.transposed ? part.depth : part.rows;
  const uint32_t firstLine = matrix.transposed ? 0 : part.firstRow;
  const uint32_t firstUnit = matrix.transposed ? part.firstRow / perUnit : 0;
  const uint32_t skipped = matrix.transposed ? part.firstRow % perUnit : 0;
  const auto units = static_cast<uint32_t>(divideUp(skipped + (matrix.transposed ? part.rows : part.depth), perUnit));
  const uint32_t groupShift = matrix.swizzle.unit == 32 ? 2 : 3;
  const bool swapsStrides = matrix.transposed && width == unit;
  const uint32_t groupBytes = swapsStrides ? matrix.leadingBytes : matrix.strideBytes;
  const uint32_t nextWidthBytes = swapsStrides ? matrix.strideBytes : matrix.leadingBytes;
  const uint32_t widthShift = std::countr_zero(width);

  thread_local std::vector<std::byte> packed;
  packed.resize(size_t{lines} * units * unit);
  const std::byte* shared = block.shared().data();
  const uint32_t lowest = block.grid().code().sharedStart;
  const uint32_t span = block.grid().sharedEnd() - lowest;
  thread_local std::vector<uint32_t> lineOffsets;
  lineOffsets.resize(lines);
  const std::span<uint32_t> offsets = lineOffsets;
  for (uint32_t index = 0; index < units; ++index) {
    const uint32_t byte = (firstUnit + index) * unit;
    const uint32_t start = matrix.start + (byte >> widthShift) * nextWidthBytes + (byte & (width - 1));
    if (uint64_t{placeLines(matrix.swizzle, start, groupShift, groupBytes, firstLine, lowest, offsets)} + unit > span) {
      for (const uint32_t offset : offsets) {
        if (uint64_t{offset - lowest} + unit <= span) continue;
        sharedRange(execution, std::countr_zero(execution.lanes), "the matrix descriptor's", block, offset, unit, unit);
      }
    }
    for (std::byte* first = &packed[size_t{index} * unit]; const uint32_t& offset : offsets) {
      std::memcpy(first + (&offset - offsets.data()) * units * unit, shared + offset, unit);
    }
  }

  const size_t perLine = size_t{units} * perUnit;
  storage.resize(lines * perLine);
  if (part.padded && bitsOf(part.element) < 8) {
    for (size_t index = 0; index < size_t{lines} * units; ++index) {
      decodeElements(part.element, &packed[index * unit], std::span(storage).subspan(index * perUnit, perUnit));
    }
  } else {
    decodeElements(part.element, packed.data(), storage);
  }
  return matrix.transposed ? MatrixView{storage.data() + skipped, 1, perLine} : MatrixView{storage.data(), perLine, 1};
}

}  // namespace warpsim
