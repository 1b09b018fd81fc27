// Loads and stores of whole words, as AVX-512 does them. Only the words that the lanes name are touched.
#pragma once

#include "simulator/state/transfer.h"

namespace warpsim {

// Both are false, having done nothing, if the host or the access does not suit.
bool loadWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);
bool storeWords(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch);

}  // namespace warpsim
