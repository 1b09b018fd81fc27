#include "simulator/state/wide_access.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>

#include "simulator/isa/operations.h"

// GCC 12 takes the undefined vectors in its own header for a mistake.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace warpsim {
namespace {

constexpr size_t halfLanes = warpLanes / 2;
const bool hostHasAvx512 = bestVectorLevel() == VectorLevel::Avx512;

bool areWords(const std::vector<Piece>& pieces) {
  return std::ranges::all_of(pieces, [](const Piece& piece) { return piece.form == PieceForm::Word; });
}

/// Each lane's word, counted from that of the first lane.
struct WordNumbers {
  [[gnu::target("avx512f")]] explicit WordNumbers(const Stretch& stretch)
      : origin(stretch.offsets[std::countr_zero(stretch.lanes)]),
        lowLanes(stretch.lanes),
        highLanes(stretch.lanes >> halfLanes),
        low(numbersOf(stretch.offsets.data())),
        high(numbersOf(&stretch.offsets[halfLanes])) {}

  [[gnu::target("avx512f")]] __m512i numbersOf(const uint32_t* offsets) const {
    return _mm512_srai_epi32(_mm512_sub_epi32(_mm512_load_si512(offsets), _mm512_set1_epi32(static_cast<int>(origin))),
                             2);
  }

  /// Whether each lane's word is as far on as the lane is.
  [[gnu::target("avx512f")]] [[nodiscard]] bool followLanes(int firstLane) const {
    const __m512i wanted = _mm512_sub_epi32(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                                            _mm512_set1_epi32(firstLane));
    return (_mm512_mask_cmpneq_epi32_mask(lowLanes, low, wanted) |
            _mm512_mask_cmpneq_epi32_mask(highLanes, high, _mm512_add_epi32(wanted, _mm512_set1_epi32(halfLanes)))) ==
           0;
  }

  /// Whether all are among the first 32.
  [[gnu::target("avx512f")]] [[nodiscard]] bool areNear() const {
    const __m512i limit = _mm512_set1_epi32(warpLanes);
    return (_mm512_mask_cmpge_epu32_mask(lowLanes, low, limit) |
            _mm512_mask_cmpge_epu32_mask(highLanes, high, limit)) == 0;
  }

  /// A bit for each of those that a lane names.
  [[gnu::target("avx512f")]] [[nodiscard]] uint32_t namedWords() const {
    const __m512i one = _mm512_set1_epi32(1);
    return _mm512_reduce_or_epi32(
        _mm512_or_si512(_mm512_maskz_sllv_epi32(lowLanes, one, low), _mm512_maskz_sllv_epi32(highLanes, one, high)));
  }

  uint32_t origin;
  __mmask16 lowLanes;
  __mmask16 highLanes;
  __m512i low;
  __m512i high;
};

[[gnu::target("avx512f")]] __m512i everyLane(uint32_t value) { return _mm512_set1_epi32(static_cast<int>(value)); }

LaneMask joined(__mmask16 low, __mmask16 high) { return low | LaneMask{high} << halfLanes; }

[[gnu::target("avx512f")]] bool placeWidely(const MemoryOperation& operation, const uint32_t* source, LaneMask lanes,
                                            uint32_t start, uint32_t size, Row& addresses) {
  const __m512i firsts = everyLane(source[std::countr_zero(lanes)]);
  __mmask16 wrong = 0;
  for (const size_t first : {size_t{0}, halfLanes}) {
    const __m512i half =
        _mm512_add_epi32(_mm512_mask_mov_epi32(firsts, lanes >> first, _mm512_load_si512(source + first)),
                         everyLane(static_cast<uint32_t>(operation.offset)));
    _mm512_store_si512(&addresses[first], half);
    wrong |= _mm512_test_epi32_mask(half, everyLane(operation.bytes - 1)) |
             _mm512_cmpge_epu32_mask(_mm512_sub_epi32(half, everyLane(start)), everyLane(size));
  }
  return wrong == 0;
}

[[gnu::target("avx512f")]] LaneMask lanesWith(const Row& row, uint32_t bits, uint32_t value) {
  const __m512i kept = everyLane(bits);
  const __m512i wanted = everyLane(value & bits);
  return joined(_mm512_cmpeq_epi32_mask(_mm512_and_si512(_mm512_load_si512(row.data()), kept), wanted),
                _mm512_cmpeq_epi32_mask(_mm512_and_si512(_mm512_load_si512(&row[halfLanes]), kept), wanted));
}

[[gnu::target("avx512f")]] size_t sortWidely(const Row& lows, const Row& highs, LaneMask lanes, Row& offsets,
                                             LineAccess* lines) {
  const uint32_t high = highs[std::countr_zero(lanes)];
  if (lanesWith(highs, ~0U, high) != allLanes) return 0;
  for (const size_t first : {size_t{0}, halfLanes}) {
    _mm512_store_si512(&offsets[first], _mm512_and_si512(_mm512_load_si512(&lows[first]), everyLane(lineBytes - 1)));
  }
  const LaneMask odd = lanesWith(lows, sectorBytes, ~0U);
  const LaneMask late = lanesWith(lows, 2 * sectorBytes, ~0U);
  size_t count = 0;
  while (lanes != 0) {
    const uint32_t low = lows[std::countr_zero(lanes)];
    const LaneMask sharing = lanes & lanesWith(lows, ~(lineBytes - 1), low);
    const auto bitFor = [sharing](LaneMask inSector, uint32_t bit) { return (sharing & inSector) != 0 ? bit : 0; };
    const uint32_t sectors =
        bitFor(~late & ~odd, 1) | bitFor(~late & odd, 2) | bitFor(late & ~odd, 4) | bitFor(late & odd, 8);
    lines[count++] = {(low | Address{high} << 32) / lineBytes, nullptr, sharing, static_cast<SectorMask>(sectors)};
    lanes &= ~sharing;
  }
  return count;
}

/// The 16 bytes of every fourth lane.
[[gnu::target("avx512f")]] __m512i readQuads(const std::byte* base, const uint32_t* offsets) {
  const auto at = [&](size_t lane) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(base + offsets[lane])); };
  const __m512i half = _mm512_inserti32x4(_mm512_castsi128_si512(at(0)), at(4), 1);
  return _mm512_inserti32x4(_mm512_inserti32x4(half, at(8), 2), at(12), 3);
}

/// For four words of every lane: a read for each lane, and then a transposition.
[[gnu::target("avx512f")]] void loadQuads(const std::vector<Piece>& pieces, const Banks& banks,
                                          const Stretch& stretch) {
  for (size_t first = 0; first < warpLanes; first += halfLanes) {
    const uint32_t* offsets = &stretch.offsets[first];
    const __m512i a = readQuads(stretch.base, offsets);
    const __m512i b = readQuads(stretch.base, offsets + 1);
    const __m512i c = readQuads(stretch.base, offsets + 2);
    const __m512i d = readQuads(stretch.base, offsets + 3);
    const __m512i earlyAb = _mm512_unpacklo_epi32(a, b);
    const __m512i earlyCd = _mm512_unpacklo_epi32(c, d);
    const __m512i lateAb = _mm512_unpackhi_epi32(a, b);
    const __m512i lateCd = _mm512_unpackhi_epi32(c, d);
    _mm512_storeu_si512(banks[pieces[0].row] + first, _mm512_unpacklo_epi64(earlyAb, earlyCd));
    _mm512_storeu_si512(banks[pieces[1].row] + first, _mm512_unpackhi_epi64(earlyAb, earlyCd));
    _mm512_storeu_si512(banks[pieces[2].row] + first, _mm512_unpacklo_epi64(lateAb, lateCd));
    _mm512_storeu_si512(banks[pieces[3].row] + first, _mm512_unpackhi_epi64(lateAb, lateCd));
  }
}

[[gnu::target("avx512f")]] void mergeInto(uint32_t* half, __mmask16 lanes, __m512i values) {
  _mm512_storeu_si512(half, lanes == 0xffff ? values : _mm512_mask_mov_epi32(_mm512_loadu_si512(half), lanes, values));
}

[[gnu::target("avx512f")]] void loadFromLine(const std::vector<Piece>& pieces, const Banks& banks,
                                             const Stretch& stretch) {
  const __m512i early = _mm512_loadu_si512(stretch.base);
  const __m512i late = _mm512_loadu_si512(stretch.base + 64);
  for (const size_t first : {size_t{0}, halfLanes}) {
    const __mmask16 lanes = stretch.lanes >> first;
    if (lanes == 0) continue;
    const __m512i offsets = _mm512_load_si512(&stretch.offsets[first]);
    for (const Piece& piece : pieces) {
      const __m512i words = _mm512_srli_epi32(_mm512_add_epi32(offsets, everyLane(piece.offset)), 2);
      mergeInto(banks[piece.row] + first, lanes, _mm512_permutex2var_epi32(early, words, late));
    }
  }
}

[[gnu::target("avx512f")]] bool loadWordsWidely(const std::vector<Piece>& pieces, const Banks& banks,
                                                const Stretch& stretch) {
  const WordNumbers numbers(stretch);
  if (!numbers.areNear()) {
    const bool areQuads = pieces.size() == 4 && stretch.lanes == allLanes && pieces[0].offset == 0 &&
                          pieces[1].offset == 4 && pieces[2].offset == 8 && pieces[3].offset == 12;
    if (areQuads) loadQuads(pieces, banks, stretch);
    return areQuads;
  }
  const bool mayReadAll = numbers.origin + lineBytes + MemoryOperation::maxBytes <= stretch.readable;
  if (stretch.lanes == allLanes && (mayReadAll || numbers.followLanes(0))) {
    for (const Piece& piece : pieces) {
      const std::byte* first = stretch.base + numbers.origin + piece.offset;
      const __m512i early = _mm512_loadu_si512(first);
      const __m512i late = _mm512_loadu_si512(first + 64);
      uint32_t* row = banks[piece.row];
      _mm512_store_si512(row, _mm512_permutex2var_epi32(early, numbers.low, late));
      _mm512_store_si512(row + halfLanes, _mm512_permutex2var_epi32(early, numbers.high, late));
    }
    return true;
  }
  const uint32_t words = mayReadAll ? ~0U : numbers.namedWords();
  for (const Piece& piece : pieces) {
    const std::byte* first = stretch.base + numbers.origin + piece.offset;
    const __m512i early = _mm512_maskz_loadu_epi32(words, first);
    const __m512i late = words >> halfLanes != 0 ? _mm512_maskz_loadu_epi32(words >> halfLanes, first + 64) : early;
    uint32_t* row = banks[piece.row];
    mergeInto(row, numbers.lowLanes, _mm512_permutex2var_epi32(early, numbers.low, late));
    mergeInto(row + halfLanes, numbers.highLanes, _mm512_permutex2var_epi32(early, numbers.high, late));
  }
  return true;
}

[[gnu::target("avx512f")]] bool storeWordsWidely(const Piece& piece, const Banks& banks, const Stretch& stretch) {
  const int firstLane = std::countr_zero(stretch.lanes);
  const WordNumbers numbers(stretch);
  if (!numbers.followLanes(firstLane)) return false;
  std::byte* first = stretch.base + numbers.origin + piece.offset;
  const uint32_t* row = banks[piece.row] + firstLane;
  const LaneMask lanes = stretch.lanes >> firstLane;
  _mm512_mask_storeu_epi32(first, lanes, _mm512_maskz_loadu_epi32(lanes, row));
  if (const __mmask16 late = lanes >> halfLanes; late != 0) {
    _mm512_mask_storeu_epi32(first + 64, late, _mm512_maskz_loadu_epi32(late, row + halfLanes));
  }
  return true;
}

/// The lanes' addresses, counted from the first lane's.
struct Neighbours {
  [[gnu::target("avx512f")]] explicit Neighbours(const uint32_t* source)
      : low(_mm512_sub_epi32(_mm512_load_si512(source), everyLane(source[0]))),
        high(_mm512_sub_epi32(_mm512_load_si512(source + halfLanes), everyLane(source[0]))) {}

  /// Fails unless they are aligned and below the limit, which is at most a line.
  [[gnu::target("avx512f")]] bool load(const MemoryOperation& operation, const Banks& banks, const std::byte* first,
                                       uint32_t limit) const {
    if ((_mm512_test_epi32_mask(_mm512_or_si512(low, high), everyLane(operation.bytes - 1)) |
         _mm512_cmpge_epu32_mask(_mm512_max_epu32(low, high), everyLane(limit))) != 0 ||
        !areWords(operation.results)) {
      return false;
    }
    for (const Piece& piece : operation.results) {
      const __m512i early = _mm512_loadu_si512(first + piece.offset);
      const __m512i late = _mm512_loadu_si512(first + piece.offset + 64);
      uint32_t* row = banks[piece.row];
      _mm512_store_si512(row, _mm512_permutex2var_epi32(early, _mm512_srli_epi32(low, 2), late));
      _mm512_store_si512(row + halfLanes, _mm512_permutex2var_epi32(early, _mm512_srli_epi32(high, 2), late));
    }
    return true;
  }

  __m512i low;
  __m512i high;
};

[[gnu::target("avx512f")]] bool loadNeighboursWidely(const MemoryOperation& operation, const Banks& banks,
                                                     const std::byte* memory, uint32_t start, uint32_t end,
                                                     Row* addresses) {
  const uint32_t* source = banks[operation.address];
  const uint32_t origin = source[0] + static_cast<uint32_t>(operation.offset);
  end &= ~(operation.bytes - 1);
  if ((origin & (operation.bytes - 1)) != 0 || origin < start || origin >= end) return false;
  const Neighbours lanes(source);
  if (addresses != nullptr) {
    _mm512_store_si512(addresses->data(), _mm512_add_epi32(lanes.low, everyLane(origin)));
    _mm512_store_si512(addresses->data() + halfLanes, _mm512_add_epi32(lanes.high, everyLane(origin)));
  }
  return lanes.load(operation, banks, memory + origin, std::min(end - origin, lineBytes));
}

[[gnu::target("avx512f")]] bool loadGlobalNeighboursWidely(const MemoryOperation& operation, const Banks& banks,
                                                           const DeviceMemory& memory) {
  const uint32_t* source = banks[operation.address];
  const uint32_t* highs = source + warpLanes;
  const Address origin = (source[0] | Address{highs[0]} << 32) + operation.offset;
  const Line line = origin / lineBytes;
  const __m512i strays = _mm512_or_si512(_mm512_xor_si512(_mm512_load_si512(highs), everyLane(highs[0])),
                                         _mm512_xor_si512(_mm512_load_si512(highs + halfLanes), everyLane(highs[0])));
  // The lanes lie in two lines, but the vectors may reach a third. No lane's low half has wrapped.
  if (_mm512_test_epi32_mask(strays, strays) != 0 || (origin & (operation.bytes - 1)) != 0 || source[0] > ~lineBytes ||
      origin % DeviceMemory::pageBytes > DeviceMemory::pageBytes - 3 * lineBytes ||
      !DeviceMemory::isDeviceAddress(origin) || memory.wholeLine(line + 1) == nullptr) {
    return false;
  }
  const std::byte* first = memory.wholeLine(line);
  return first != nullptr && Neighbours(source).load(operation, banks, first + origin % lineBytes, lineBytes);
}

/// One or two lanes are sooner moved one by one.
bool isWorthWidening(LaneMask lanes) { return hostHasAvx512 && std::popcount(lanes) > 2; }

}  // namespace

bool placeWithin(const MemoryOperation& operation, const uint32_t* source, LaneMask lanes, uint32_t start,
                 uint32_t size, Row& addresses) {
  return hostHasAvx512 && placeWidely(operation, source, lanes, start, size, addresses);
}

bool loadNeighbours(const MemoryOperation& operation, const Banks& banks, const std::byte* memory, uint32_t start,
                    uint32_t end, Row* addresses) {
  return hostHasAvx512 && loadNeighboursWidely(operation, banks, memory, start, end, addresses);
}

bool loadGlobalNeighbours(const MemoryOperation& operation, const Banks& banks, const DeviceMemory& memory) {
  return hostHasAvx512 && loadGlobalNeighboursWidely(operation, banks, memory);
}

size_t sortIntoLinesWidely(const Row& lows, const Row& highs, LaneMask lanes, Row& offsets, LineAccess* lines) {
  return hostHasAvx512 ? sortWidely(lows, highs, lanes, offsets, lines) : 0;
}

bool loadWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch) {
  if (!isWorthWidening(stretch.lanes) || !areWords(operation.results)) return false;
  if (stretch.readable != lineBytes) return loadWordsWidely(operation.results, banks, stretch);
  loadFromLine(operation.results, banks, stretch);
  return true;
}

bool storeWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch) {
  return isWorthWidening(stretch.lanes) && operation.sources.size() == 1 && areWords(operation.sources) &&
         storeWordsWidely(operation.sources.front(), banks, stretch);
}

}  // namespace warpsim

#pragma GCC diagnostic pop
#else

namespace warpsim {

bool placeWithin(const MemoryOperation& /*operation*/, const uint32_t* /*source*/, LaneMask /*lanes*/,
                 uint32_t /*start*/, uint32_t /*size*/, Row& /*addresses*/) {
  return false;
}
bool loadNeighbours(const MemoryOperation& /*operation*/, const Banks& /*banks*/, const std::byte* /*memory*/,
                    uint32_t /*start*/, uint32_t /*end*/, Row* /*addresses*/) {
  return false;
}
bool loadGlobalNeighbours(const MemoryOperation& /*operation*/, const Banks& /*banks*/,
                          const DeviceMemory& /*memory*/) {
  return false;
}
size_t sortIntoLinesWidely(const Row& /*lows*/, const Row& /*highs*/, LaneMask /*lanes*/, Row& /*offsets*/,
                           LineAccess* /*lines*/) {
  return 0;
}
bool loadWords(const MemoryOperation& /*operation*/, const Banks& /*banks*/, const Stretch& /*stretch*/) {
  return false;
}
bool storeWords(const MemoryOperation& /*operation*/, const Banks& /*banks*/, const Stretch& /*stretch*/) {
  return false;
}

}  // namespace warpsim
#endif
