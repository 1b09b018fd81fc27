#include "simulator/config/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "simulator/config/layer.h"
#include "simulator/config/rules.h"
#include "simulator/config/schema.h"
#include "simulator/config/shipped.h"
#include "simulator/config/spelling.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

namespace fs = std::filesystem;

struct Source {
  std::string origin;  ///< What messages call it.
  std::string text;
  fs::path file;  ///< Empty unless it was read from one.
};

std::string remedyForUnknownGpu(const std::string& name) {
  std::vector<std::string> names;
  for (const ShippedGpu& gpu : shippedGpus()) names.emplace_back(gpu.name);
  const auto closest = closestWord(fs::path(name).stem().string(), names);
  return fmt::format("{}give a YAML file or one of {}", closest ? fmt::format("did you mean {}? Else ", *closest) : "",
                     fmt::join(names, ", "));
}

/// A shipped GPU, or else a file relative to `directory`.
Source findSource(const std::string& name, const fs::path& directory, const std::string& place) {
  for (const ShippedGpu& gpu : shippedGpus()) {
    if (gpu.name == lowerCase(name)) return {fmt::format("configs/{}.yaml", gpu.name), std::string(gpu.yaml), {}};
  }

  constexpr std::streamsize mostBytes = 1 << 18;
  const fs::path file = name.empty() ? fs::path() : directory / name;
  std::string text(mostBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (stream.read(text.data(), mostBytes)) {
    throw Error(fmt::format("{}: {} is too large to be a configuration; check the name", place, cited(file.string())));
  }
  if (!stream.eof()) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(fmt::format("{}: {} is neither a known GPU nor a readable file ({}); {}", place, cited(file.string()),
                            cause, remedyForUnknownGpu(name)));
  }
  text.resize(stream.gcount());
  return {file.string(), text, file};
}

/// Lays settings over one another, and remembers where each came from.
class Resolver {
 public:
  Resolver() : keys_(configKeys(gpu_)) {
    for (const ConfigKey& key : keys_) names_.push_back(key.name);
  }
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;

  GpuConfig resolve(const Source& source, const std::vector<std::string>& options) {
    addFile(source);
    apply(layerFromOptions(options, names_));
    requireEveryKey(source.origin);
    requirePossible(source.origin);
    return gpu_;
  }

 private:
  void addFile(const Source& source) {
    const ConfigLayer layer = layerFromYaml(source.text, source.origin, names_);
    if (layer.extends) {
      files_.push_back(source.file);
      const Source base = findSource(layer.extends->text, source.file.parent_path(), layer.extends->place);
      std::error_code notAFile;
      if (std::ranges::any_of(files_,
                              [&](const fs::path& file) { return fs::equivalent(file, base.file, notAFile); })) {
        throw Error(fmt::format("{}: {} extends itself through this line; end the chain at a GPU such as h100",
                                layer.extends->place, base.origin));
      }
      addFile(base);
    }
    apply(layer);
  }

  void apply(const ConfigLayer& layer) {
    const double oldHertz = gpu_.clocks.dramHertz;
    for (const ConfigSetting& setting : layer.settings) apply(setting);

    const auto clock = std::ranges::find(layer.settings, "clocks.dram", &ConfigSetting::key);
    const auto bandwidth = std::ranges::find(layer.settings, "dram.bandwidth", &ConfigSetting::key);
    if (clock != layer.settings.end() && bandwidth == layer.settings.end() && oldHertz > 0 && isSet("dram.bandwidth")) {
      const double scaled = std::round(gpu_.dram.bytesPerSecond * gpu_.clocks.dramHertz / oldHertz);
      apply({"dram.bandwidth", formatQuantity(scaled, Dimension::BytesPerSecond),
             clock->place + ", which scales the bandwidth"});
    }
    limitL2Clock(layer);
  }

  void limitL2Clock(const ConfigLayer& layer) {
    const auto find = [&layer](std::string_view key) {
      return std::ranges::find(layer.settings, key, &ConfigSetting::key);
    };
    const ClockConfig& clocks = gpu_.clocks;
    if (find("clocks.l2") != layer.settings.end()) {
      chosenL2Hertz_ = clocks.l2Hertz;
      return;
    }
    const auto cause = std::min(find("clocks.sm"), find("clocks.max_l2_ratio"));
    const double limited = std::min(chosenL2Hertz_, std::round(clocks.smHertz * clocks.maxL2Ratio));
    if (cause == layer.settings.end() || limited == 0 || limited == clocks.l2Hertz) return;
    apply({"clocks.l2", formatQuantity(limited, Dimension::Hertz), cause->place + ", which limits L2's clock"});
  }

  void apply(const ConfigSetting& setting) {
    try {
      std::ranges::find(keys_, setting.key, &ConfigKey::name)->assign(setting.text);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}: {}", setting.place, setting.key, error.what()));
    }
    applied_.push_back(setting);
  }

  [[nodiscard]] bool isSet(const std::string& name) const {
    return std::ranges::find(applied_, name, &ConfigSetting::key) != applied_.end();
  }

  void requireEveryKey(const std::string& origin) const {
    std::vector<std::string> missing;
    for (const ConfigKey& key : keys_) {
      if (!key.hasDefault && !isSet(key.name)) missing.push_back(key.name);
    }
    if (missing.empty()) return;
    const std::string what = missing.size() > 1 ? fmt::format("and {} more are", missing.size() - 1) : "is";
    throw Error(fmt::format("{}: the key {} {} missing; give every key, or take the rest with `extends: h100`", origin,
                            missing.front(), what));
  }

  /// Blames the key that was set last.
  void requirePossible(const std::string& origin) const {
    const auto broken = findBrokenRule(gpu_);
    if (!broken) return;
    const auto last = std::ranges::find_first_of(applied_.rbegin(), applied_.rend(), broken->keys.begin(),
                                                 broken->keys.end(), {}, &ConfigSetting::key);
    throw Error(fmt::format("{}: {}", last != applied_.rend() ? last->place : origin, broken->message));
  }

  GpuConfig gpu_;
  std::vector<ConfigKey> keys_;
  std::vector<std::string> names_;
  std::vector<fs::path> files_;  ///< The chain of `extends` so far.
  std::vector<ConfigSetting> applied_;
  double chosenL2Hertz_ = 0;
};

std::string singleQuoted(std::string_view text) {
  std::string result = "'";
  for (const char letter : text) result.append(letter == '\'' ? 2 : 1, letter);
  return result + "'";
}

}  // namespace

GpuConfig loadConfig(const std::string& nameOrFile, const std::vector<std::string>& settings) {
  return Resolver().resolve(findSource(nameOrFile, {}, "--gpu"), settings);
}

GpuConfig configFromYaml(std::string_view text, const std::string& origin) {
  return Resolver().resolve({origin, std::string(text), {}}, {});
}

std::string configToYaml(const GpuConfig& gpu) {
  GpuConfig copy = gpu;
  std::string yaml;
  std::string previous;
  for (const ConfigKey& key : configKeys(copy)) {
    std::string indent;
    size_t start = 0;
    for (size_t dot = key.name.find('.'); dot != std::string::npos; dot = key.name.find('.', start)) {
      const bool opensGroup = !previous.starts_with(key.name.substr(0, dot + 1));
      if (opensGroup) yaml += fmt::format("{}{}:\n", indent, key.name.substr(start, dot - start));
      indent += "  ";
      start = dot + 1;
    }
    const bool isText = std::holds_alternative<std::string*>(key.field);
    yaml += fmt::format("{}{}: {}\n", indent, key.name.substr(start), isText ? singleQuoted(key.text()) : key.text());
    previous = key.name;
  }
  return yaml;
}

}  // namespace warpsim
