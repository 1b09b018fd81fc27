// The usual memory instructions, as AVX-512 does them. Its comparisons give masks of lanes, which a compiler does not
// find in plain loops. Each function fails if the host or the access does not suit, and its caller then takes the long
// way.
#pragma once

#include "simulator/state/memory_access.h"
#include "simulator/state/transfer.h"

namespace warpsim {

/// Gives the lanes' 32-bit addresses, as `MemoryAccess::addresses` has them. Fails unless all are aligned, and lie
/// within `size` of `start`.
bool placeWithin(const MemoryOperation& operation, const uint32_t* source, LaneMask lanes, uint32_t start,
                 uint32_t size, Row& addresses);

/// Gives each lane's offset in its line, and the lines but for their `bytes`. Returns their number, or 0.
size_t sortIntoLinesWidely(const Row& lows, const Row& highs, LaneMask lanes, Row& offsets, LineAccess* lines);

bool loadWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);
bool storeWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);

// Both do a whole load, by every lane, of words within a line's length of the first lane's. The first may read two
// lines from there, and gives the `addresses` if they are wanted.
bool loadNeighbours(const MemoryOperation& operation, const Banks& banks, const std::byte* memory, uint32_t start,
                    uint32_t end, Row* addresses);
bool loadGlobalNeighbours(const MemoryOperation& operation, const Banks& banks, const DeviceMemory& memory);

}  // namespace warpsim
