#include "runtime/handover.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "frontend/toolchain/files.h"
#include "simulator/config/load.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

constexpr const char* settingsName = "settings.json";
constexpr const char* logName = "log";
constexpr const char* copiesName = "copies";
constexpr const char* processesName = "processes";
/// A line of the log is a launch's JSON, this, and its digest; or this and an error. JSON holds no bare tab.
constexpr char separator = '\t';

struct LogLine {
  uint64_t offset = 0;
  std::string_view launch;  ///< Empty for an error.
  Json tail;
};

/// Visits the whole lines: those whose tail parses.
template <class Visit>
void readLog(const std::filesystem::path& path, const Visit& visit) {
  std::ifstream log(path);
  uint64_t offset = 0;
  for (std::string text; std::getline(log, text); offset += text.size() + 1) {
    const std::string_view line = text;
    const size_t cut = line.rfind(separator);
    if (cut == std::string_view::npos) continue;
    Json tail = Json::parse(line.substr(cut + 1), nullptr, /*allow_exceptions=*/false);
    if (!tail.is_discarded()) visit(LogLine{offset, line.substr(0, cut), std::move(tail)});
  }
}

/// Calls `visit(key, field)` for every setting but the GPU.
template <class Settings, class Visit>
void visitFields(Settings& settings, const Visit& visit) {
  visit("kernel", settings.selection.kernelPattern);
  visit("first_of_each", settings.selection.firstOfEach);
  visit("skip", settings.selection.skip);
  visit("count", settings.selection.count);
  visit("kill", settings.selection.killAfterLast);
  visit("isa", settings.decoding.isa);
  visit("check_reads", settings.decoding.checksReads);
  visit("lines", settings.countsLines);
  visit("keep_ptx", settings.decoding.keepsPtxText);
  visit("record", settings.recording.on);
  visit("record_launches", settings.recording.launches);
  visit("record_sm", settings.recording.sm);
  visit("record_scheduler", settings.recording.scheduler);
  visit("record_from", settings.recording.from);
  visit("record_intervals", settings.recording.intervals);
  visit("what_if", settings.whatIf);
  visit("mode", settings.mode);
  visit("skip_untimed", settings.skipsUntimedBlocks);
  visit("flush", settings.flushCaches);
  visit("registers", settings.registersPerThread);
  visit("max_blocks", settings.maxBlocksPerSm);
  visit("window", settings.maxWindow);
  visit("threads", settings.threads);
  visit("sanitize", settings.sanitize);
  visit("max_cycles", settings.maxCycles);
  visit("simulated_clock", settings.simulatedClock);
}

template <class T>
void store(Json& json, const T& field) {
  json = field;
}
template <class T>
void store(Json& json, const std::optional<T>& field) {
  if (field) json = *field;
}

template <class T>
void load(const Json& json, T& field) {
  json.get_to(field);
}
template <class T>
void load(const Json& json, std::optional<T>& field) {
  if (!json.is_null()) field = json.get<T>();
}

}  // namespace

Handover::Handover(std::filesystem::path directory) : directory_(std::move(directory)) {}

Handover Handover::create(const std::filesystem::path& directory, const RunSettings& settings) {
  Json json{{"gpu", configToYaml(settings.gpu)}};
  visitFields(settings, [&](const char* key, const auto& field) { store(json[key], field); });
  replaceFile(directory / settingsName, toCompactJson(json));
  return Handover(std::filesystem::absolute(directory));
}

std::optional<Handover> Handover::inherited() {
  const char* directory = std::getenv(variable);
  if (directory == nullptr) return std::nullopt;
  return Handover(directory);
}

RunSettings Handover::settings() const {
  const Json json = Json::parse(readFile(directory_ / settingsName));
  RunSettings settings{.gpu = configFromYaml(json.at("gpu").get<std::string>())};
  visitFields(settings, [&](const char* key, auto& field) { load(json.at(key), field); });
  return settings;
}

void Handover::appendLaunch(const LaunchRecord& launch) const { append(logName, launch.json, launch.digest); }
void Handover::appendError(const Json& error) const { append(logName, "", toCompactJson(error)); }
void Handover::appendCopy(std::string_view copy) const { append(copiesName, "", copy); }

uint32_t Handover::takeProcessNumber() const {
  constexpr uint64_t emptyRecordBytes = 2;
  return static_cast<uint32_t>(append(processesName, "", "") / emptyRecordBytes - 1);
}

uint64_t Handover::append(const char* name, std::string_view head, std::string_view tail) const {
  // The line break in front keeps this record apart from one that another process left unfinished.
  std::string line = "\n";
  line.reserve(head.size() + tail.size() + 2);
  line.append(head).append(1, separator).append(tail);
  // Opened anew each time, because programs close descriptors that they do not own.
  const std::filesystem::path path = directory_ / name;
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;  // The cause of a short write, which sets none.
  const bool written = file >= 0 && std::cmp_equal(write(file, line.data(), line.size()), line.size());
  const int cause = errno;
  const off_t end = written ? lseek(file, 0, SEEK_CUR) : 0;
  if (file >= 0) close(file);
  if (!written) {
    throw Error(fmt::format("{}: cannot record a result: {}; set TMPDIR to a directory with room", path.string(),
                            std::strerror(cause)));
  }
  return end;
}

void Handover::collect(LaunchTally& launches, Json& errors) const {
  readLog(directory_ / logName, [&](const LogLine& line) {
    if (line.launch.empty()) {
      errors.push_back(line.tail);
    } else {
      launches.add(line.tail, line.offset);
    }
  });
}

Json Handover::copies() const {
  Json copies = Json::array();
  readLog(directory_ / copiesName, [&](const LogLine& line) { copies.push_back(line.tail); });
  return copies;
}

Json Handover::launchAt(uint64_t offset) const {
  std::ifstream log(directory_ / logName);
  log.seekg(static_cast<std::streamoff>(offset));
  std::string json;
  std::getline(log, json, separator);
  return Json::parse(json);
}

void Handover::forEachLaunch(const LaunchTally& launches, const TextVisitor& visit) const {
  uint64_t visited = 0;
  readLog(directory_ / logName, [&](const LogLine& line) {
    if (!line.launch.empty() && visited++ < launches.count()) visit(line.launch);
  });
}

}  // namespace warpsim
