// How a Device checks commands and graphs, and turns them into work on its timeline.
#include <fmt/core.h>

#include <utility>

#include "runtime/captures.h"
#include "runtime/device.h"
#include "runtime/graphs.h"
#include "runtime/pools.h"
#include "simulator/error.h"

namespace warpsim {

template <class CopyOrFill>
void Device::transfer(const CopyOrFill& command, StreamId stream, CallForm form) {
  makeRoom();
  checkTransfer(allocations_, command);
  if (form == CallForm::Synchronous) captures_->forbid(stream);
  if (captures_->takes(stream)) {
    captures_->add(stream, command);
    return;
  }
  TransferPlan plan = planTransfer(config(), allocations_, command, form);
  const Timeline::Ticket operation = enqueue(std::move(plan.work), stream);
  if (plan.hostWaits) wait({operation});
}

void Device::copy(Rows to, Rows from, Extent extent, StreamId stream, CallForm form) {
  transfer(Copy{to, from, extent}, stream, form);
}

void Device::fill(Rows to, uint8_t value, Extent extent, StreamId stream, CallForm form) {
  transfer(Fill{to, value, 1, extent}, stream, form);
}

void Device::fill(const Fill& fill, StreamId stream, CallForm form) { transfer(fill, stream, form); }

void Device::launch(const Function& function, const LaunchShape& shape, std::vector<std::byte> parameters,
                    StreamId stream, std::string_view place) {
  launch(KernelCall{function, shape, std::move(parameters)}, stream, place);
}

void Device::launch(KernelCall call, StreamId stream, std::string_view place) {
  requireHealthy();
  try {
    if (!streams_.exists(stream)) {
      throw CallError(Status::InvalidResourceHandle, "the stream does not exist; create it, and destroy it only later");
    }
    checkLaunch(settings_, call.function, call.shape);
    captures_->takes(stream);
  } catch (const CallError& error) {
    const std::string& name = call.function.kernel->name;
    observer_.failed({name, fmt::format("{}{}launch of {}: {}", place, place.empty() ? "" : ": ", name, error.what())});
    throw ReportedError(error.status());
  }
  submit(std::move(call), stream);
  killIfDue();
}

void Device::launch(ExecutableId executable, StreamId stream) {
  makeRoom();
  captures_->forbid(stream);
  Executable& launched = graphs_->at(executable);
  std::map<Address, bool> inUse;
  checkRelaunch(launched.graph, launched.freesOnLaunch(), inUse);
  Tickets after = streams_.predecessors(stream);
  after.push_back(launched.lastLaunch);
  launched.lastLaunch = issue(launched.graph, after, stream);
  append(stream, launched.lastLaunch);
  killIfDue();
}

void Device::check(const Command& command) {
  if (const auto* call = std::get_if<KernelCall>(&command)) {
    try {
      checkLaunch(settings_, call->function, call->shape);
    } catch (const CallError& error) {
      const std::string& name = call->function.kernel->name;
      observer_.failed({name, fmt::format("graph node of {}: {}", name, error.what())});
      throw ReportedError(error.status());
    }
  }
  if (const auto* copy = std::get_if<Copy>(&command)) checkTransfer(allocations_, *copy);
  if (const auto* fill = std::get_if<Fill>(&command)) checkTransfer(allocations_, *fill);
  if (const auto* host = std::get_if<HostFunction>(&command)) require(host->function != nullptr);
  if (const auto* wait = std::get_if<WaitForEvent>(&command)) streams_.event(wait->event);
  if (const auto* record = std::get_if<RecordEvent>(&command); record && streams_.event(record->event).interprocess) {
    throw Unsupported("a graph cannot record an event that processes share; record it after the graph's launch");
  }
}

void Device::checkRelaunch(const Graph& graph, bool freesOnLaunch, std::map<Address, bool>& inUse) {
  const auto exchangeUse = [&](const PoolBlock& block, bool used) {
    return std::exchange(inUse.try_emplace(block.address(), pools_->inUse(block.address())).first->second, used);
  };
  for (const NodeId id : graph.order()) {
    const Node& node = graph.nodes.at(id);
    if (const auto* child = std::get_if<ChildGraph>(&node.command)) {
      checkRelaunch(*child->graph, freesOnLaunch, inUse);
    } else if (const auto* allocate = std::get_if<AllocateBlock>(&node.command)) {
      if (!exchangeUse(*allocate->block, true) || freesOnLaunch) continue;
      throw CallError(Status::InvalidValue,
                      "the graph's last launch allocated memory that is not yet freed; free it, or instantiate with "
                      "cudaGraphInstantiateFlagAutoFreeOnLaunch");
    } else if (const auto* free = std::get_if<FreeBlock>(&node.command)) {
      if (exchangeUse(*free->block, false)) continue;
      throw CallError(Status::InvalidValue, "the graph frees memory that is not allocated; first launch what does so");
    } else if (node.enabled) {
      check(node.command);
    }
  }
}

void Device::killIfDue() {
  if (!killDue_) return;
  drain();
  observer_.killRequested();
}

void Device::callHost(HostFunction function, StreamId stream) {
  check(function);
  submit(function, stream);
}

void Device::callHost(HostCall call, StreamId stream) {
  makeRoom();
  captures_->forbid(stream);
  expectPolling();
  enqueue(std::move(call), stream);
}

void Device::record(EventId event, StreamId stream, bool external) {
  const bool interprocess = streams_.event(event).interprocess;
  if (!captures_->takes(stream)) {
    submit(RecordEvent{event}, stream);
    // Another process cannot make this GPU advance, so it must find the work done.
    if (interprocess) synchronize(event);
  } else if (external) {
    check(RecordEvent{event});
    submit(RecordEvent{event}, stream);
  } else {
    captures_->record(event, stream);
  }
}

void Device::makeWait(StreamId stream, EventId event, bool external) {
  streams_.event(event);
  if (external || !captures_->makeWait(stream, event)) submit(WaitForEvent{event}, stream);
}

void Device::submit(Command command, StreamId stream) {
  makeRoom();
  if (captures_->takes(stream)) {
    captures_->add(stream, std::move(command));
  } else {
    append(stream, issue(std::move(command), streams_.predecessors(stream), stream));
  }
}

Timeline::Ticket Device::enqueue(Work work, StreamId stream) {
  Timeline::Ticket operation = addWork(std::move(work), streams_.predecessors(stream), stream);
  append(stream, operation);
  return operation;
}

void Device::append(StreamId stream, const Timeline::Ticket& operation) {
  streams_.append(stream, operation);
  pollCycles_ = 0;
}

Timeline::Ticket Device::addWork(Work work, const Tickets& after, StreamId stream) {
  if (auto* launch = std::get_if<Launch>(&work)) launch->stream = streams_.numberOf(stream);
  if (auto* transfer = std::get_if<Transfer>(&work)) transfer->stream = streams_.numberOf(stream);
  return timeline_.add(std::move(work), hostTime_, after);
}

Timeline::Ticket Device::issue(Command command, Tickets after, StreamId stream) {
  if (const auto* child = std::get_if<ChildGraph>(&command)) return issue(*child->graph, after, stream);
  if (const auto* wait = std::get_if<WaitForEvent>(&command)) after.push_back(streams_.event(wait->event).record);
  if (const auto* record = std::get_if<RecordEvent>(&command)) {
    Event& event = streams_.event(record->event);
    event = {event.timed, event.interprocess,
             timeline_.add(Marker{toCycles(config(), config().launch.eventSeconds)}, hostTime_, after)};
    return event.record;
  }
  return addWork(workOf(std::move(command)), after, stream);
}

Timeline::Ticket Device::issue(const Graph& graph, const Tickets& after, StreamId stream) {
  std::map<NodeId, Timeline::Ticket> issued;
  Tickets all = after;
  for (const NodeId id : graph.order()) {
    const Node& node = graph.nodes.at(id);
    Tickets before = node.after.empty() ? after : Tickets{};
    for (const NodeId dependency : node.after) before.push_back(issued[dependency]);
    all.push_back(issued[id] = issue(node.enabled ? node.command : Command{}, std::move(before), stream));
  }
  return timeline_.add(Marker{.atEnd = [held = graph.userObjects] {}}, hostTime_, all);
}

Work Device::workOf(Command command) {
  if (auto* call = std::get_if<KernelCall>(&command)) return launchOf(std::move(*call));
  if (const auto* copy = std::get_if<Copy>(&command)) return transferWork(config(), allocations_, *copy);
  if (const auto* fill = std::get_if<Fill>(&command)) return transferWork(config(), allocations_, *fill);
  if (const auto* host = std::get_if<HostFunction>(&command)) {
    expectPolling();
    return HostCall{[host = *host](Status fault) {
      if (fault == Status::Success) host.function(host.argument);
    }};
  }
  if (const auto* allocate = std::get_if<AllocateBlock>(&command)) {
    pools_->beginUse(allocate->block);
    return Marker{.atEnd = [this, block = allocate->block] {
      if (block->pool().residence == Residence::Device) memory_.markUndefined(block->address());
    }};
  }
  if (const auto* free = std::get_if<FreeBlock>(&command)) {
    pools_->endUse(free->block->address());
    return Marker{.atEnd = [held = free->block] {}};
  }
  return Marker{};
}

Launch Device::launchOf(KernelCall call) {
  const bool selected = filter_.selects(call.function.kernel->symbol);
  killDue_ = killDue_ || (selected && settings_.selection.killAfterLast && filter_.exhausted());
  Launch launch{.id = ++launches_, .kernel = call.function.kernel, .grid = call.shape.grid, .block = call.shape.block};
  launch.cluster = clusterOf(config(), call.function, call.shape);
  launch.dynamicSharedBytes = static_cast<uint32_t>(call.shape.dynamicSharedBytes);
  launch.parameters = std::move(call.parameters);
  launch.demand = checkLaunch(settings_, call.function, call.shape);
  launch.occupancy = computeOccupancy(config(), launch.demand);
  launch.mode = selected ? settings_.mode : Mode::Functional;
  launch.skipsUntimedBlocks = settings_.skipsUntimedBlocks;
  launch.flushCaches = launch.mode != Mode::Functional && settings_.flushCaches;
  launch.countsLines = settings_.countsLines;
  if (launch.mode != Mode::Functional && recordingFilter_.selects(launch)) launch.recording = settings_.recording;
  launch.cooperative = call.shape.cooperative;
  launch.heapBytes = heapBytes_;
  return launch;
}

}  // namespace warpsim
