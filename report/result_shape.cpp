#include "report/result_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/metrics.h"
#include "report/wording.h"
#include "simulator/config/schema.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

constexpr uint64_t most32 = UINT32_MAX;
/// Of cycles and nanoseconds: sums of a few, in either unit, still fit in 64 bits.
constexpr uint64_t mostTime = 1'000'000'000'000'000;

/// A value that may be missing, and knows its path for messages. It borrows its parent and its key.
class Node {
 public:
  explicit Node(const Json& root) : value_(&root) {}

  Node operator[](std::string_view key) const {
    require(value().is_object(), "an object");
    const auto found = value_->find(key);
    return {found == value_->end() ? nullptr : &*found, this, key};
  }
  explicit operator bool() const { return value_ != nullptr; }

  [[nodiscard]] const Json& value() const {
    if (value_ == nullptr) throw Error(path() + " is missing");
    return *value_;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) throw Error(fmt::format("{} is not {}", path(), what));
  }
  void text() const { require(value().is_string(), "text"); }
  void flag() const { require(value().is_boolean(), "true or false"); }
  void number(double most = 1e30) const {
    require(value().is_number() && *value_ >= 0 && *value_ <= most, "a number in range");
  }
  void whole(uint64_t most = UINT64_MAX) const {
    require(value().is_number_unsigned() && value_->get<uint64_t>() <= most, "a whole number in range");
  }

  [[nodiscard]] size_t length() const {
    require(value().is_array(), "a list");
    return value_->size();
  }
  template <class Check>
  void each(const Check& check) const {
    for (size_t index = 0, count = length(); index < count; ++index) check(element(index));
  }
  template <class Check>
  void eachMember(const Check& check) const {
    require(value().is_object(), "an object");
    for (const auto& [key, member] : value_->get_ref<const Json::object_t&>()) check(Node(&member, this, key));
  }
  [[nodiscard]] Node element(size_t index) const { return {&value().at(index), this, {}, index}; }

  const Node& sized(size_t count) const {
    if (length() != count) require(false, fmt::format("a list of {}", count));
    return *this;
  }
  void texts() const { each(std::mem_fn(&Node::text)); }
  void wholes(uint64_t most = UINT64_MAX) const {
    each([most](const Node& element) { element.whole(most); });
  }
  void indexes(size_t count) const {
    wholes();
    each([count](const Node& element) { element.require(element.value() < count, "an index in range"); });
  }

 private:
  Node(const Json* value, const Node* parent, std::string_view key, size_t index = SIZE_MAX)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  [[nodiscard]] std::string path() const { return parent_ == nullptr ? "the value" : "`" + steps().substr(1) + "`"; }
  [[nodiscard]] std::string steps() const {
    if (parent_ == nullptr) return "";
    return parent_->steps() + (index_ == SIZE_MAX ? "." + fitted(key_, 80) : fmt::format("[{}]", index_));
  }

  const Json* value_;
  const Node* parent_ = nullptr;
  std::string_view key_;
  size_t index_ = SIZE_MAX;
};

void checkMetrics(const Node& metrics) {
  metrics.eachMember([](const Node& metric) { metric.require(metric.value().is_number(), "a number"); });
  for (const char* name :
       {"launch__block_size", "launch__registers_per_thread", "launch__shared_mem_per_block",
        "launch__shared_mem_per_block_driver", "launch__occupancy_limit_blocks", "launch__occupancy_limit_warps"}) {
    metrics[name].whole(most32);
  }
  if (const Node duration = metrics["gpu__time_duration.sum"]) duration.number(mostTime);
  if (const Node total = metrics["smsp__average_warp_latency_per_inst_issued.ratio"]) {
    for (const StallReason& reason : stallReasons()) {
      // Each is a share of the total, and is drawn as a bar of that length.
      const std::string name = reason.metric();
      if (const Node share = metrics[name]) share.number(2 * total.value().get<double>());
    }
  }
}

void checkBlocks(const Node& blocks) {
  const size_t count = blocks["sm"].length();
  blocks["sm"].wholes(most32);
  for (const char* name : {"start", "end"}) blocks[name].sized(count).wholes(mostTime);
  const Json& starts = blocks["start"].value();
  const Json& ends = blocks["end"].value();
  blocks.require(std::equal(starts.begin(), starts.end(), ends.begin(), std::less_equal()),
                 "a trace in which blocks end after they start");
}

void checkExcerpt(const Node& excerpt) {
  if (!excerpt["line"] && !excerpt["text"]) return;
  excerpt["line"].wholes(most32);
  excerpt["text"].sized(excerpt["line"].length()).texts();
}

/// Returns the number of instructions.
size_t checkLines(const Node& lines) {
  const size_t count = lines["executed"].length();
  for (const char* name : {"file", "line", "ptx_line"}) lines[name].sized(count).wholes(most32);
  for (const char* name : {"executed", "threads_executed", "sectors", "bank_conflicts"}) {
    lines[name].sized(count).wholes();
  }
  for (const char* name : {"active_threads", "ideal_sectors"}) {
    if (const Node column = lines[name]) column.sized(count).wholes();
  }
  for (const char* name : {"sass", "access"}) {
    if (const Node column = lines[name]) column.sized(count).texts();
  }
  lines["stalls"].eachMember([&](const Node& column) { column.sized(count).wholes(); });

  lines["files"].texts();
  const size_t files = lines["files"].length();
  const Node file = lines["file"];
  const Json& line = lines["line"].value();
  for (size_t index = 0; index < count; ++index) {
    file.element(index).require(line[index] == 0 || file.value()[index] < files, "an index in range");
  }
  if (const Node source = lines["source"]) source.sized(files).each(checkExcerpt);
  if (const Node ptx = lines["ptx"]) checkExcerpt(ptx);
  return count;
}

void checkWarps(const Node& warps, size_t instructions) {
  for (const char* name : {"sm", "scheduler"}) warps[name].whole(most32);
  for (const char* name : {"start", "end"}) warps[name].whole(mostTime);
  warps["complete"].flag();
  warps["reasons"].texts();
  const size_t count = warps["slot"].length();
  for (const char* name : {"slot", "warp"}) warps[name].sized(count).wholes(most32);
  warps["block"].sized(count).wholes();
  warps["first"].sized(count).wholes(mostTime);
  const Node cycles = warps["cycles"];
  const Node reason = warps["reason"];
  const Node instruction = warps["instruction"];
  for (size_t warp = 0; warp < cycles.sized(count).length(); ++warp) {
    const Node lengths = cycles.element(warp);
    uint64_t left = mostTime;
    lengths.each([&](const Node& length) {
      length.whole(left);
      left -= length.value().get<uint64_t>();
    });
    reason.sized(count).element(warp).sized(lengths.length()).indexes(warps["reasons"].length());
    instruction.sized(count).element(warp).sized(lengths.length()).indexes(instructions);
  }
}

void checkSamples(const Node& samples) {
  const Node cycle = samples["cycle"];
  cycle.wholes(mostTime);
  cycle.require(std::is_sorted(cycle.value().begin(), cycle.value().end()), "in rising order");
  for (const char* name : {"warps", "instructions", "l2_bytes", "dram_read_bytes", "dram_write_bytes"}) {
    samples[name].sized(cycle.length()).each([](const Node& value) { value.number(); });
  }
}

void checkSampling(const Node& sampling) {
  for (const char* name : {"timed_blocks", "skipped_blocks"}) sampling[name].whole();
  for (const char* name : {"timed_pct", "error_pct"}) sampling[name].number();
  sampling["reused"].flag();
}

void checkWhatIf(const Node& whatIf) {
  if (const Node refused = whatIf["refused"]) return refused.text();
  whatIf["baseline"].number();
  whatIf["changes"].each([](const Node& change) {
    for (const char* name : {"name", "change"}) change[name].text();
    for (const char* name : {"nanoseconds", "speedup"}) change[name].number();
  });
}

void checkCopy(const Node& copy) {
  for (const char* name : {"process", "stream", "bytes"}) copy[name].whole();
  copy["kind"].text();
  copy["end"].number(mostTime);
  copy["start"].number(copy["end"].value());
}

/// As a configuration file would give it.
std::string settingText(const Node& setting, Dimension dimension) {
  if (setting.value().is_string() && dimension == Dimension::Number) return setting.value();
  if (setting.value().is_array()) {
    std::vector<std::string> items;
    setting.each([&](const Node& item) { items.push_back(settingText(item, dimension)); });
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  setting.number();
  return formatQuantity(setting.value().get<double>() / (dimension == Dimension::Seconds ? 1e9 : 1), dimension);
}

GpuConfig readGpu(const Node& gpu) {
  static constexpr auto reported = std::to_array<std::string_view>(
      {"compute_capability", "clocks.sm", "clocks.l2", "sm.count", "sm.sub_cores", "sm.max_warps", "sm.max_blocks",
       "sm.max_barriers", "sm.registers", "sm.register_allocation_unit", "shared.size", "shared.carve_outs",
       "shared.reserved_per_block", "shared.allocation_unit", "l2.size", "dram.bandwidth", "launch.start_time",
       "launch.end_time"});
  GpuConfig config;
  gpu["name"].text();
  config.name = gpu["name"].value();
  for (const ConfigKey& key : configKeys(config)) {
    const std::string_view name = key.name;
    if (std::ranges::find(reported, name) == reported.end()) continue;
    const size_t dot = name.find('.');
    const Node outer = gpu[name.substr(0, dot)];
    const Node setting = dot == std::string_view::npos ? outer : outer[name.substr(dot + 1)];
    if (dot != std::string_view::npos) setting.require(!setting.value().is_string(), "a number");
    const std::string text = settingText(setting, key.dimension);
    try {
      key.assign(text);
    } catch (const Error&) {
      setting.require(false, "from " + key.range());
    }
  }
  return config;
}

}  // namespace

void checkOutline(Json& outline) {
  outline.emplace("cache_control", "none");
  outline.emplace("arguments", Json::array());
  const Node root(outline);
  root["launches"].sized(0);
  readGpu(root["gpu"]);
  for (const char* name : {"version", "cache_control"}) root[name].text();
  root["arguments"].texts();
  root["errors"].each([](const Node& error) {
    for (const char* name : {"kernel", "kind", "message"}) error[name].text();
  });
  root["interrupted"].flag();
  root["host"]["seconds"].number();
  if (const Node copies = root["copies"]) copies.each(checkCopy);
}

void checkLaunch(Json& launch) {
  const Node root(launch);
  if (root["metrics"].value().is_object()) {
    Json& metrics = launch["metrics"];
    for (auto metric = metrics.begin(); metric != metrics.end();) {
      metric = metric->is_null() ? metrics.erase(metric) : std::next(metric);
    }
  }
  checkMetrics(root["metrics"]);
  for (const char* name : {"kernel", "symbol", "isa", "mode"}) root[name].text();
  if (launch["isa"] == "sass") root["machine_code"].text();
  root["notes"].texts();
  for (const char* name : {"grid", "block"}) {
    root[name].sized(3).each([](const Node& size) {
      size.whole(most32);
      size.require(size.value() != 0, "1 or more");
    });
  }
  for (const char* name : {"process", "stream"}) {
    if (const Node number = root[name]) number.whole();
  }
  if (const Node start = root["start"]) start.number(mostTime);
  if (const Node blocks = root["blocks"]) checkBlocks(blocks);
  if (root["lines"] || root["warps"]) {
    const size_t instructions = checkLines(root["lines"]);
    if (const Node warps = root["warps"]) checkWarps(warps, instructions);
  }
  if (const Node samples = root["samples"]) checkSamples(samples);
  if (const Node sampling = root["sampling"]) checkSampling(sampling);
  if (const Node why = root["why_in_full"]) why.text();
  if (const Node whatIf = root["what_if"]) checkWhatIf(whatIf);
}

GpuConfig reportedGpu(const Json& gpu) { return readGpu(Node(gpu)); }

}  // namespace warpsim
