// Turns a function of one lane's values into an operation on a warp, and lists the operations by name and type.
// Only the files that define operations include this.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "simulator/isa/execution.h"
#include "simulator/isa/operations.h"

namespace warpsim {
namespace lanes {

/// A 64-bit value as its rows hold it. Arithmetic that can work on the halves spares the host much shuffling.
struct Halves {
  uint32_t low = 0;
  uint32_t high = 0;
};

/// A source operand as values of one type; `bool` is a predicate, and `Rounding` the operation's own.
template <class T>
class Source {
 public:
  Source(const Execution& execution, const Operation& operation, size_t index) {
    if constexpr (std::is_same_v<T, bool>) {
      held_ = execution.banks.predicate(operation.operands[index]);
    } else if constexpr (std::is_same_v<T, Rounding>) {
      held_ = static_cast<uint32_t>(operation.rounding);
    } else {
      words_ = execution.banks[operation.operands[index]];
    }
  }

  T operator[](size_t lane) const {
    if constexpr (std::is_same_v<T, bool>) {
      return (held_ & laneBits[lane]) != 0;
    } else if constexpr (std::is_same_v<T, Rounding>) {
      return static_cast<Rounding>(held_);
    } else if constexpr (std::is_same_v<T, Halves>) {
      return {words_[lane], words_[warpLanes + lane]};
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(words_[lane] | uint64_t{words_[warpLanes + lane]} << 32);
    } else {
      return std::bit_cast<T>(words_[lane]);
    }
  }

 private:
  const uint32_t* words_ = nullptr;
  uint32_t held_ = 0;
};

inline void storeRow(uint32_t* to, const Row& from, LaneMask mask) {
  if (mask == allLanes) {
    for (size_t lane = 0; lane < warpLanes; ++lane) to[lane] = from[lane];
    return;
  }
  for (size_t lane = 0; lane < warpLanes; ++lane) {
    const uint32_t chosen = (mask & laneBits[lane]) != 0 ? allLanes : 0;
    to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen);
  }
}

#ifdef __x86_64__
/// The lanes that are not 0. A compiler does not find this in a loop.
[[gnu::target("avx512f")]] inline LaneMask maskOf(const Row& row) {
  const __m512i low = _mm512_load_si512(row.data());
  const __m512i high = _mm512_load_si512(&row[warpLanes / 2]);
  return _mm512_test_epi32_mask(low, low) | LaneMask{_mm512_test_epi32_mask(high, high)} << warpLanes / 2;
}
#else
LaneMask maskOf(const Row& row);
#endif

/// Computes every lane, active or not, in loops that vectorise, and only then writes the active ones: the result may
/// be one of the sources.
template <bool hasAvx512 = false, class Compute>
void assign(const Execution& execution, Operand to, Compute compute) {
  using Result = decltype(compute(size_t{0}));
  if constexpr (std::is_same_v<Result, bool> && hasAvx512) {
    Row row;
    for (size_t lane = 0; lane < warpLanes; ++lane) row[lane] = 0U - static_cast<uint32_t>(compute(lane));
    execution.setPredicate(to, maskOf(row));
  } else if constexpr (std::is_same_v<Result, bool>) {
    LaneMask mask = 0;
    for (size_t lane = 0; lane < warpLanes; ++lane)
      mask |= laneBits[lane] & (0U - static_cast<uint32_t>(compute(lane)));
    execution.setPredicate(to, mask);
  } else if constexpr (sizeof(Result) == 8) {
    Row low;
    Row high;
    for (size_t lane = 0; lane < warpLanes; ++lane) {
      if constexpr (std::is_same_v<Result, Halves>) {
        const Halves value = compute(lane);
        low[lane] = value.low;
        high[lane] = value.high;
      } else {
        const auto value = std::bit_cast<uint64_t>(compute(lane));
        low[lane] = static_cast<uint32_t>(value);
        high[lane] = static_cast<uint32_t>(value >> 32);
      }
    }
    const LaneMask mask = execution.lanes;
    uint32_t* words = execution.banks[to];
    storeRow(words, low, mask);
    storeRow(words + warpLanes, high, mask);
  } else {
    Row row;
    for (size_t lane = 0; lane < warpLanes; ++lane) row[lane] = std::bit_cast<uint32_t>(compute(lane));
    storeRow(execution.banks[to], row, execution.lanes);
  }
}

template <auto function, bool activeOnly>
struct Map;

template <class Result, class... Arguments, Result (*function)(Arguments...), bool activeOnly>
struct Map<function, activeOnly> {
  static void portable(Execution& execution, const Operation& operation) {
    run<false>(execution, operation, std::index_sequence_for<Arguments...>());
  }
#ifdef __x86_64__
  [[gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]] static void avx2(Execution& execution,
                                                                                   const Operation& operation) {
    portable(execution, operation);
  }
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512cd,fma,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]] static void
  avx512(Execution& execution, const Operation& operation) {
    run<true>(execution, operation, std::index_sequence_for<Arguments...>());
  }
#else
  static constexpr Handler avx2 = portable;
  static constexpr Handler avx512 = portable;
#endif

 private:
  template <bool hasAvx512, size_t... index>
  static void run(const Execution& execution, const Operation& operation, std::index_sequence<index...> /*unused*/) {
    const LaneMask active = execution.lanes;
    [&](const Source<Arguments>... sources) {
      assign<hasAvx512>(execution, operation.operands[0], [&](size_t lane) {
        if (activeOnly && (active & laneBits[lane]) == 0) return Result{};
        return function(sources[lane]...);
      });
    }(Source<Arguments>(execution, operation, index + 1)...);
  }
};

}  // namespace lanes

class OperationTable {
 public:
  /// How an operation follows a rounding other than to nearest even.
  enum class Rounds : uint8_t { Never, OnTheHost, ByItself };

  struct Entry {
    std::array<Handler, 3> byLevel{};
    Rounds rounds = Rounds::Never;
    Handler directed = nullptr;  ///< For `ByItself`.
  };

  /// For a cheap function that is safe on any value.
  template <auto function>
  void vector(Op op, Type type, Rounds rounds = Rounds::Never) {
    using Map = lanes::Map<function, false>;
    entries_[op][type].byLevel = {Map::portable, Map::avx2, Map::avx512};
    entries_[op][type].rounds = rounds;
  }

  /// For a function that does not vectorise: it runs for active lanes only.
  template <auto function>
  void scalar(Op op, Type type) {
    warp(op, type, lanes::Map<function, true>::portable);
  }

  /// For a function whose last parameter is the rounding. It also rounds to nearest, unless `vector` has been given.
  template <auto function>
  void directed(Op op, Type type) {
    Entry& entry = entries_[op][type];
    entry.directed = lanes::Map<function, true>::portable;
    entry.rounds = Rounds::ByItself;
    if (entry.byLevel[0] == nullptr) entry.byLevel.fill(entry.directed);
  }

  /// For an operation that handles the lanes itself.
  void warp(Op op, Type type, Handler handler) { entries_[op][type].byLevel.fill(handler); }

  [[nodiscard]] const Entry& find(Op op, Type type) const { return entries_[op][type]; }

 private:
  PerKey<Op, PerKey<Type, Entry>> entries_{};
};

template <class T>
inline constexpr Type typeOf = std::is_floating_point_v<T> ? (sizeof(T) == 8 ? Type::F64 : Type::F32)
                               : std::is_signed_v<T>       ? (sizeof(T) == 8 ? Type::S64 : Type::S32)
                                                           : (sizeof(T) == 8 ? Type::U64 : Type::U32);

void defineIntegerOperations(OperationTable& table);
void defineBitOperations(OperationTable& table);
void defineFloatOperations(OperationTable& table);
void defineConversions(OperationTable& table);
void defineWarpOperations(OperationTable& table);
void defineCallOperations(OperationTable& table);

}  // namespace warpsim
