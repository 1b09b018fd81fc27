#include "simulator/state/group_matrix.h"

#include <fmt/core.h>

#include <cstring>

#include "simulator/isa/float_formats.h"
#include "simulator/state/shared_matrix.h"
#include "simulator/state/unit_work.h"
#include "simulator/vectorised.h"

namespace warpsim {
namespace {

constexpr uint32_t warpRows = 16;
constexpr uint32_t groupWarps = 4;
constexpr uint32_t widest = 256;
constexpr uint32_t operandRowBytes = 32;

// The sums are kept as columns, each of a warp's 16 rows, which is one vector of the host.
using Column = std::array<float, warpRows>;

/// Where a lane's value with this number lies among the sums.
constexpr uint32_t placeOf(uint32_t value, uint32_t lane) {
  return (value / 4 * 8 + lane % 4 * 2 + value % 2) * warpRows + lane / 4 + value / 2 % 2 * 8;
}

/// Every other of the eight columns from `corner` on, from the registers that hold their upper and lower rows.
WARPSIM_VECTORISED void gatherColumns(const uint32_t* upper, const uint32_t* lower, float* __restrict corner) {
  alignas(64) std::array<float, 2 * warpLanes> rows;
  std::memcpy(rows.data(), upper, sizeof(Row));
  std::memcpy(&rows[warpLanes], lower, sizeof(Row));
#pragma GCC unroll 1
  for (size_t row = 0; row < warpRows; ++row) {
    for (size_t column = 0; column < 4; ++column) corner[2 * column * warpRows + row] = rows[4 * row + column];
  }
}

WARPSIM_VECTORISED void scatterColumns(const float* __restrict corner, uint32_t* upper, uint32_t* lower) {
  alignas(64) std::array<float, 2 * warpLanes> rows;
#pragma GCC unroll 1
  for (size_t row = 0; row < warpRows; ++row) {
    for (size_t column = 0; column < 4; ++column)
      rows[4 * row + column] = canonical(corner[2 * column * warpRows + row]);
  }
  std::memcpy(upper, rows.data(), sizeof(Row));
  std::memcpy(lower, &rows[warpLanes], sizeof(Row));
}

class GroupMatrix final : public UnitOperation {
 public:
  GroupMatrix(const GroupMatrixForm& form, const GroupMatrixOperands& operands)
      : form_(form), aInRegisters_(operands.a.size() > 2) {
    results = operands.results;
    sources = {operands.adds, operands.metadata, operands.b[0], operands.b[1]};
    sources.insert(sources.end(), operands.a.begin(), operands.a.end());
    sources.insert(sources.end(), operands.addends.begin(), operands.addends.end());
    aligned = true;
  }

  void execute(const Execution& execution, UnitWork& work) const override {
    work.kind = UnitWork::Kind::GroupMatrix;
    if (results.empty()) return;
    const Warp& warp = *execution.warp;
    if ((warp.index / groupWarps + 1) * groupWarps * warpLanes > warp.block->grid().threadsPerBlock()) {
      throwFault(warp, 0, FaultKind::IllegalInstruction,
                 "wgmma needs a whole warpgroup of 128 threads; make the block a multiple of that");
    }
    thread_local std::vector<float> storage;
    alignas(64) std::array<Column, widest> a;
    alignas(64) std::array<float, widest * warpRows> sums;
    readA(execution, storage, a);
    const bool adds = (execution.banks.predicate(sources[addsIndex]) & 1) != 0;
    readSums(execution, adds && form_.sum != Element::S32, sums);
    const MatrixView b = readSharedMatrix(execution, *warp.block, describe(execution, bIndex, form_.transposesB),
                                          {form_.b, 0, form_.n, form_.k()}, storage);
    multiplyAdd({form_.n, warpRows, form_.k()}, b, a.front().data(), sums.data(), warpRows);
    writeSums(execution, adds, sums);

    // The four tensor cores read B together.
    const uint32_t density = form_.sparse ? 2 : 1;
    work.matrix = {.kind = form_.a == Element::B1 ? MatrixKind::Fp8 : kindOf(form_.a),
                   .multiplyAdds = warpRows * form_.n * form_.k() / density / (form_.a == Element::B1 ? 8 : 1),
                   .sharedBytes = (form_.n * density / groupWarps + (aInRegisters_ ? 0 : warpRows)) * operandRowBytes,
                   .sumsWide = form_.sum == Element::F32 && form_.a != Element::Tf32};
  }

 private:
  static constexpr size_t addsIndex = 0;
  static constexpr size_t metadataIndex = 1;
  static constexpr size_t bIndex = 2;
  static constexpr size_t aIndex = 4;

  [[nodiscard]] const uint32_t* addend(const Execution& execution, uint32_t row) const {
    return execution.banks[sources[sources.size() - results.size() + row]];
  }

  [[nodiscard]] SharedMatrix describe(const Execution& execution, size_t index, bool transposed) const {
    const uint64_t descriptor = *execution.banks[sources[index]] | uint64_t{*execution.banks[sources[index + 1]]} << 32;
    return SharedMatrix::of(descriptor, {std::array{16U, 128U, 64U, 32U}[descriptor >> 62]}, transposed);
  }

  void readA(const Execution& execution, std::vector<float>& storage, std::span<Column> a) const {
    const uint32_t stored = form_.k() / (form_.sparse ? 2 : 1);
    if (aInRegisters_) {
      const uint32_t perWord = 32 / bitsOf(form_.a);
      storage.resize(size_t{warpLanes} * perWord);
      for (uint32_t word = 0; word < 4; ++word) {
        decodeElements(form_.a, reinterpret_cast<const std::byte*>(execution.banks[sources[aIndex + word]]), storage);
        for (uint32_t row = 0; row < 8; ++row) {
          for (uint32_t k = 0; k < stored / 2; ++k)
            a[word / 2 * stored / 2 + k][row + word % 2 * 8] = storage[row * stored / 2 + k];
        }
      }
    } else {
      const MatrixView view =
          readSharedMatrix(execution, *execution.warp->block, describe(execution, aIndex, form_.transposesA),
                           {form_.a, execution.warp->index % groupWarps * warpRows, warpRows, stored}, storage);
      for (uint32_t k = 0; k < stored; ++k) {
        for (uint32_t row = 0; row < warpRows; ++row)
          a[k][row] = view.data[row * view.rowStride + k * view.columnStride];
      }
    }
    for (uint32_t k = 0; form_.negates && k < stored; ++k) {
      for (float& value : a[k]) value = -value;
    }
    if (form_.sparse) spreadOut(execution, a);
  }

  /// Moves each stored value to the place that its metadata names: four bits for each group, of which half is stored.
  void spreadOut(const Execution& execution, std::span<Column> a) const {
    const uint32_t* metadata = execution.banks[sources[metadataIndex]];
    const uint32_t kept = form_.a == Element::Tf32 ? 1 : 2;
    for (uint32_t row = 0; row < warpRows; ++row) {
      for (uint32_t group = form_.k() / (2 * kept); group-- > 0;) {
        const uint32_t code = bitsOf(form_.a) == 8 ? metadata[row % 8 * 4 + row / 8 + group / 8 * 2] >> (group % 8 * 4)
                                                   : metadata[row % 8 * 4 + form_.sparsitySelector * 2 + group / 4] >>
                                                         (row / 8 * 16 + group % 4 * 4);
        const std::array values{a[group * kept][row], a[group * kept + kept - 1][row]};
        for (uint32_t place = 0; place < 2 * kept; ++place) a[2 * kept * group + place][row] = 0;
        for (uint32_t index = 0; index < kept; ++index) {
          a[2 * kept * group + (code >> (2 * index) & 3) * kept / 2][row] = values[index];
        }
      }
    }
  }

  void readSums(const Execution& execution, bool adds, std::span<float> sums) const {
    if (!adds) {
      std::fill_n(sums.begin(), form_.n * warpRows, 0.0F);
      return;
    }
    const bool inHalves = form_.sum == Element::F16;
    for (uint32_t value = 0; value < form_.n / 2; ++value) {
      const uint32_t* words = addend(execution, inHalves ? value / 2 : value);
      float* corner = &sums[placeOf(value, 0)];
      if (inHalves) {
        for (uint32_t lane = 0; lane < warpLanes; ++lane)
          corner[placeOf(0, lane)] = fromF16(words[lane] >> (value % 2 * 16));
      } else if (value % 4 < 2) {
        gatherColumns(words, addend(execution, value + 2), corner);
      }
    }
  }

  void writeSums(const Execution& execution, bool adds, std::span<const float> sums) const {
    for (uint32_t row = 0; row < results.size(); ++row) {
      uint32_t* words = execution.banks[results[row]];
      const float* corner = &sums[placeOf(form_.sum == Element::F16 ? 2 * row : row, 0)];
      if (form_.sum == Element::F32) {
        if (row % 4 < 2) scatterColumns(corner, words, execution.banks[results[row + 2]]);
        continue;
      }
      for (uint32_t lane = 0; lane < warpLanes; ++lane) {
        words[lane] =
            form_.sum == Element::F16
                ? toF16(corner[placeOf(0, lane)]) | toF16(corner[placeOf(1, lane)]) << 16
                : addToInteger(adds ? addend(execution, row)[lane] : 0, corner[placeOf(0, lane)], form_.saturates);
      }
    }
  }

  GroupMatrixForm form_;
  bool aInRegisters_;
};

}  // namespace

std::unique_ptr<UnitOperation> makeGroupMatrix(const GroupMatrixForm& form, const GroupMatrixOperands& operands) {
  return std::make_unique<GroupMatrix>(form, operands);
}

}  // namespace warpsim
