// Moves, logic, shifts and bit fields.
#include <algorithm>
#include <functional>

#include "simulator/isa/operation_table.h"

namespace warpsim {
namespace {

template <class T>
constexpr uint32_t width = 8 * sizeof(T);
/// Only the low byte of a position or length counts in a 32-bit field, but all of it in a 64-bit one.
template <class T>
constexpr uint32_t fieldCountMask = sizeof(T) == 4 ? 0xff : ~0U;
constexpr uint32_t notFound = 0xffffffff;

template <class T>
T move(T a) {
  return a;
}
template <class T>
T select(T a, T b, bool first) {
  return first ? a : b;
}
template <class T>
T bitAnd(T a, T b) {
  return a & b;
}
template <class T>
T bitOr(T a, T b) {
  return a | b;
}
template <class T>
T bitXor(T a, T b) {
  return a ^ b;
}
template <class T>
uint32_t countOnes(T a) {
  return std::popcount(a);
}
template <class T>
uint32_t countLeadingZeros(T a) {
  return std::countl_zero(a);
}
template <class T>
T shiftLeft(T a, uint32_t count) {
  return count < width<T> ? a << count : 0;
}

template <class T>
T shiftRight(T a, uint32_t count) {
  if constexpr (std::is_signed_v<T>) return a >> (count < width<T> ? count : width<T> - 1);
  return count < width<T> ? a >> count : 0;
}

uint32_t funnelLeft(uint32_t low, uint32_t high, uint32_t count) {
  return shiftLeft(high, count) | shiftRight(low, 32 - count);
}

uint32_t funnelRight(uint32_t low, uint32_t high, uint32_t count) {
  return shiftRight(low, count) | shiftLeft(high, 32 - count);
}

uint32_t logic3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto choose = [](uint32_t by, uint32_t set, uint32_t clear) { return (by & set) | (~by & clear); };
  const auto entry = [table](uint32_t index) { return 0U - (table >> index & 1); };
  const auto byC = [&](uint32_t index) { return choose(c, entry(index + 1), entry(index)); };
  return choose(a, choose(b, byC(6), byC(4)), choose(b, byC(2), byC(0)));
}

/// The highest bit that is not a sign bit.
template <class T>
uint32_t findLeadingBit(T a) {
  if constexpr (std::is_signed_v<T>) a = a < 0 ? ~a : a;
  return std::bit_width(static_cast<std::make_unsigned_t<T>>(a)) - 1U;
}

uint32_t findNthBit(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : notFound;
  const int32_t step = offset > 0 ? 1 : -1;
  for (uint32_t position = base; position < 32; position += step) {
    if ((mask >> position & 1) == 0) continue;
    offset -= step;
    if (offset == 0) return position;
  }
  return notFound;
}

template <class T>
T reverseBits(T a) {
  T mask = ~T{0};
  for (uint32_t span = width<T> / 2; span > 0; span /= 2) {
    mask ^= mask << span;
    a = (a >> span & mask) | (a << span & ~mask);
  }
  return a;
}

template <class T>
T extractField(T a, uint32_t position, uint32_t length) {
  using Bits = std::make_unsigned_t<T>;
  length &= fieldCountMask<T>;
  if (length == 0) return 0;
  const uint32_t unused = length < width<T> ? width<T> - length : 0;
  return static_cast<T>(static_cast<Bits>(shiftRight(a, position & fieldCountMask<T>)) << unused) >> unused;
}

template <class T>
T insertField(T field, T into, uint32_t position, uint32_t length) {
  const T mask = shiftLeft<T>(~shiftLeft(~T{0}, length & fieldCountMask<T>), position & fieldCountMask<T>);
  return (into & ~mask) | (shiftLeft(field, position & fieldCountMask<T>) & mask);
}

uint32_t permuteBytes(uint32_t a, uint32_t b, uint32_t selector) {
  const auto pick = [a, b](uint32_t nibble) {
    const uint32_t byte = ((nibble & 4) != 0 ? b : a) >> (8 * (nibble & 3)) & 0xff;
    return (nibble & 8) != 0 ? (byte >> 7) * 0xff : byte;
  };
  return pick(selector) | pick(selector >> 4) << 8 | pick(selector >> 8) << 16 | pick(selector >> 12) << 24;
}

uint32_t packHalves(uint32_t low, uint32_t high) { return (low & 0xffff) | high << 16; }

void movePredicate(Execution& execution, const Operation& operation) {
  execution.setPredicate(operation.operands[0], execution.banks.predicate(operation.operands[1]));
}

template <class Combine>
void combinePredicates(Execution& execution, const Operation& operation) {
  const Banks& banks = execution.banks;
  execution.setPredicate(operation.operands[0],
                         Combine()(banks.predicate(operation.operands[1]), banks.predicate(operation.operands[2])));
}

void logic3OfPredicates(Execution& execution, const Operation& operation) {
  const Banks& banks = execution.banks;
  const auto& [result, a, b, c, table] = operation.operands;
  execution.setPredicate(result, logic3(banks.predicate(a), banks.predicate(b), banks.predicate(c), *banks[table]));
}

template <class T>
void defineBitsForWidth(OperationTable& table) {
  using Signed = std::make_signed_t<T>;
  constexpr Type type = typeOf<T>;
  table.vector<move<std::conditional_t<sizeof(T) == 8, lanes::Halves, T>>>(Op::Move, type);
  table.vector<select<T>>(Op::Select, type);
  table.vector<bitAnd<T>>(Op::And, type);
  table.vector<bitOr<T>>(Op::Or, type);
  table.vector<bitXor<T>>(Op::Xor, type);
  table.vector<shiftLeft<T>>(Op::ShiftLeft, type);
  table.vector<shiftRight<T>>(Op::ShiftRight, type);
  table.vector<shiftRight<Signed>>(Op::ShiftRight, typeOf<Signed>);
  table.vector<extractField<T>>(Op::ExtractField, type);
  table.vector<extractField<Signed>>(Op::ExtractField, typeOf<Signed>);
  table.vector<countOnes<T>>(Op::CountOnes, type);
  table.scalar<insertField<T>>(Op::InsertField, type);
  table.scalar<countLeadingZeros<T>>(Op::CountLeadingZeros, type);
  table.scalar<findLeadingBit<T>>(Op::FindLeadingBit, type);
  table.scalar<findLeadingBit<Signed>>(Op::FindLeadingBit, typeOf<Signed>);
  table.scalar<reverseBits<T>>(Op::ReverseBits, type);
}

}  // namespace

void defineBitOperations(OperationTable& table) {
  defineBitsForWidth<uint32_t>(table);
  defineBitsForWidth<uint64_t>(table);
  table.vector<logic3>(Op::Logic3, Type::U32);
  table.vector<funnelLeft>(Op::FunnelLeft, Type::U32);
  table.vector<funnelRight>(Op::FunnelRight, Type::U32);
  table.vector<permuteBytes>(Op::PermuteBytes, Type::U32);
  table.vector<packHalves>(Op::PackHalves, Type::U32);
  table.scalar<findNthBit>(Op::FindNthBit, Type::U32);
  table.warp(Op::Move, Type::Pred, movePredicate);
  table.warp(Op::Logic3, Type::Pred, logic3OfPredicates);
  table.warp(Op::And, Type::Pred, combinePredicates<std::bit_and<>>);
  table.warp(Op::Or, Type::Pred, combinePredicates<std::bit_or<>>);
  table.warp(Op::Xor, Type::Pred, combinePredicates<std::bit_xor<>>);
}

}  // namespace warpsim
