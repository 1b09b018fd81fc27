// Integer arithmetic and comparison. A signed type is listed only where it differs from the unsigned one.
#include <algorithm>
#include <limits>

#include "simulator/isa/operation_table.h"

namespace warpsim {
namespace {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

template <class T>
using Wide = std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                                std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>>;

template <class T>
T add(T a, T b) {
  return a + b;
}
template <class T>
T subtract(T a, T b) {
  return a - b;
}
template <class T>
T multiply(T a, T b) {
  return a * b;
}
template <class T>
T multiplyAdd(T a, T b, T c) {
  return a * b + c;
}
template <class T>
T negate(T a) {
  return static_cast<T>(Unsigned<T>{0} - static_cast<Unsigned<T>>(a));
}
template <class T>
T absolute(T a) {
  return a < 0 ? negate(a) : a;
}
template <class T>
T minimum(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T maximum(T a, T b) {
  return a < b ? b : a;
}
template <class T>
bool equal(T a, T b) {
  return a == b;
}
template <class T>
bool less(T a, T b) {
  return a < b;
}
template <class T>
bool lessEqual(T a, T b) {
  return a <= b;
}
template <class T>
Wide<T> multiplyWide(T a, T b) {
  return Wide<T>{a} * b;
}
template <class T>
lanes::Halves multiplyWideAdd(T a, T b, lanes::Halves c) {
  const uint32_t low = static_cast<uint32_t>(a) * static_cast<uint32_t>(b) + c.low;
  return {low, static_cast<uint32_t>(static_cast<T>(multiplyWide(a, b) >> 32)) + c.high + (low < c.low ? 1 : 0)};
}
template <class T>
T multiplyHigh(T a, T b) {
  return static_cast<T>(multiplyWide(a, b) >> (8 * sizeof(T)));
}
template <class T>
T addWithCarry(T a, T b, bool carry) {
  return a + b + (carry ? 1 : 0);
}
template <class T>
bool carryOut(T a, T b, bool carry) {
  return carry ? a >= ~b : a > ~b;
}

template <class T>
Unsigned<T> absoluteDifference(T a, T b) {
  return static_cast<Unsigned<T>>(maximum(a, b)) - static_cast<Unsigned<T>>(minimum(a, b));
}

// PTX leaves division by zero unspecified. Here, every bit of the quotient and of the remainder is set.
template <class T>
T divide(T a, T b) {
  if (b == 0) return ~T{0};
  return std::is_signed_v<T> && b == ~T{0} ? negate(a) : a / b;
}

template <class T>
T remainder(T a, T b) {
  if (b == 0) return ~T{0};
  return std::is_signed_v<T> && b == ~T{0} ? 0 : a % b;
}

int32_t saturate(int64_t value) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(value, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()));
}
int32_t addSaturate(int32_t a, int32_t b) { return saturate(int64_t{a} + b); }
int32_t subtractSaturate(int32_t a, int32_t b) { return saturate(int64_t{a} - b); }

template <class T>
void defineForEitherSign(OperationTable& table) {
  constexpr Type type = typeOf<T>;
  table.vector<minimum<T>>(Op::Minimum, type);
  table.vector<maximum<T>>(Op::Maximum, type);
  table.vector<less<T>>(Op::Less, type);
  table.vector<lessEqual<T>>(Op::LessEqual, type);
  table.scalar<absoluteDifference<T>>(Op::AbsoluteDifference, type);
  table.scalar<divide<T>>(Op::Divide, type);
  table.scalar<remainder<T>>(Op::Remainder, type);
  if constexpr (sizeof(T) == 4) {
    table.vector<multiplyWide<T>>(Op::MultiplyWide, type);
    table.vector<multiplyWideAdd<T>>(Op::MultiplyWideAdd, type);
    table.vector<multiplyHigh<T>>(Op::MultiplyHigh, type);
  } else {
    table.scalar<multiplyHigh<T>>(Op::MultiplyHigh, type);
  }
}

template <class T>
void defineForWidth(OperationTable& table) {
  using Signed = std::make_signed_t<T>;
  constexpr Type type = typeOf<T>;
  table.vector<add<T>>(Op::Add, type);
  table.vector<subtract<T>>(Op::Subtract, type);
  table.vector<multiply<T>>(Op::Multiply, type);
  table.vector<multiplyAdd<T>>(Op::MultiplyAdd, type);
  table.vector<negate<T>>(Op::Negate, type);
  table.vector<equal<T>>(Op::Equal, type);
  table.vector<addWithCarry<T>>(Op::AddWithCarry, type);
  table.vector<carryOut<T>>(Op::CarryOut, type);
  table.vector<absolute<Signed>>(Op::Absolute, typeOf<Signed>);
  defineForEitherSign<T>(table);
  defineForEitherSign<Signed>(table);
}

}  // namespace

void defineIntegerOperations(OperationTable& table) {
  defineForWidth<uint32_t>(table);
  defineForWidth<uint64_t>(table);
  table.scalar<addSaturate>(Op::AddSaturate, Type::S32);
  table.scalar<subtractSaturate>(Op::SubtractSaturate, Type::S32);
}

}  // namespace warpsim
