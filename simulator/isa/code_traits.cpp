#include "simulator/isa/code_traits.h"

#include <algorithm>
#include <array>

#include "simulator/isa/operations.h"

namespace warpsim {

CodeTraits traitsOf(const Code& code) {
  const auto handlers = [](Op first, Op second) {
    return std::array{makeOperation(first, Type::U64).run, makeOperation(second, Type::U64).run};
  };
  const auto heap = handlers(Op::Allocate, Op::Free);
  const auto clocks = handlers(Op::Clock, Op::Nanoseconds);
  CodeTraits traits;
  for (const Instruction& instruction : code.instructions) {
    for (const Operation& operation : instruction.operations) {
      traits.usesHeap |= std::ranges::count(heap, operation.run) != 0;
      traits.readsClock |= std::ranges::count(clocks, operation.run) != 0;
    }
    const MemoryOperation* memory = instruction.memory.get();
    const bool isGlobal = memory != nullptr && memory->space <= Space::Global;
    traits.pollsGlobal |= (isGlobal && memory->strong) || instruction.flow == Flow::FenceDevice;
    traits.signalsGlobal |= traits.pollsGlobal || (isGlobal && memory->kind == AccessKind::Reduction);
  }
  return traits;
}

}  // namespace warpsim
