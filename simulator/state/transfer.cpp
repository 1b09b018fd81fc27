#include "simulator/state/transfer.h"

#include <cstring>

#include "simulator/state/wide_access.h"

namespace warpsim {
namespace {

template <class T>
uint32_t readAs(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return static_cast<uint32_t>(int64_t{value});
}

void writePiece(std::byte* to, PieceForm form, uint32_t value) {
  if (form == PieceForm::Word) {
    std::memcpy(to, &value, 4);
  } else if (form == PieceForm::Half || form == PieceForm::SignedHalf) {
    std::memcpy(to, &value, 2);
  } else {
    *to = static_cast<std::byte>(value);
  }
}

}  // namespace

uint32_t readPiece(const std::byte* from, PieceForm form) {
  switch (form) {
    case PieceForm::Word: return readAs<uint32_t>(from);
    case PieceForm::Byte: return readAs<uint8_t>(from);
    case PieceForm::SignedByte: return readAs<int8_t>(from);
    case PieceForm::Half: return readAs<uint16_t>(from);
    case PieceForm::SignedHalf: return readAs<int16_t>(from);
    case PieceForm::Sign: return 0U - (readAs<uint8_t>(from) >> 7);
    case PieceForm::Zero: break;
  }
  return 0;
}

void load(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch) {
  if (loadWords(operation, banks, stretch)) return;
  const uint32_t* offsets = stretch.offsets.data();
  const LaneMask lanes = stretch.lanes;
  for (const Piece& piece : operation.results) {
    uint32_t* row = banks[piece.row];
    const std::byte* base = stretch.base + piece.offset;
    if (piece.form != PieceForm::Word) {
      for (const uint32_t lane : SetBits(lanes)) row[lane] = readPiece(base + offsets[lane], piece.form);
    } else if (lanes == allLanes) {
      for (size_t lane = 0; lane < warpLanes; ++lane) row[lane] = readAs<uint32_t>(base + offsets[lane]);
    } else {
      for (const uint32_t lane : SetBits(lanes)) row[lane] = readAs<uint32_t>(base + offsets[lane]);
    }
  }
}

void store(const MemoryOperation& operation, const Banks& banks, const Stretch& stretch) {
  if (storeWords(operation, banks, stretch)) return;
  const uint32_t* offsets = stretch.offsets.data();
  const LaneMask lanes = stretch.lanes;
  for (const Piece& piece : operation.sources) {
    const uint32_t* row = banks[piece.row];
    std::byte* base = stretch.base + piece.offset;
    if (piece.form == PieceForm::Word && lanes == allLanes) {
      for (size_t lane = 0; lane < warpLanes; ++lane) std::memcpy(base + offsets[lane], &row[lane], 4);
    } else {
      const PieceForm form = piece.form;
      for (const uint32_t lane : SetBits(lanes)) writePiece(base + offsets[lane], form, row[lane]);
    }
  }
}

AtomicOperand gatherOperand(const MemoryOperation& operation, const Banks& banks, uint32_t lane) {
  AtomicOperand operand{};
  for (const Piece& piece : operation.sources) writePiece(&operand[piece.offset], piece.form, banks[piece.row][lane]);
  return operand;
}

void updateAtomically(const MemoryOperation& operation, AtomicUpdate update, const Banks& banks, uint32_t lane,
                      std::byte* location, const std::byte* operand) {
  for (const Piece& piece : operation.results) banks[piece.row][lane] = readPiece(location + piece.offset, piece.form);
  for (uint32_t offset = 0; offset < operation.bytes; offset += operation.elementBytes) {
    update(location + offset, operand + offset);
  }
}

void transfer(const MemoryOperation& operation, AtomicUpdate update, const Banks& banks, const Stretch& stretch) {
  if (operation.kind == AccessKind::Load) {
    load(operation, banks, stretch);
  } else if (operation.kind == AccessKind::Store) {
    store(operation, banks, stretch);
  } else {
    for (const uint32_t lane : SetBits(stretch.lanes)) {
      updateAtomically(operation, update, banks, lane, stretch.base + stretch.offsets[lane],
                       gatherOperand(operation, banks, lane).data());
    }
  }
}

}  // namespace warpsim
