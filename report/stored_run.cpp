#include "report/stored_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "report/result_shape.h"
#include "report/wording.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

constexpr size_t mostDepth = 32;
/// An ordered object finds a member by searching them all.
constexpr size_t mostMembers = 2000;

/// An input iterator that keeps the number of the line which it is on.
struct LineCountingIterator : std::istreambuf_iterator<char> {
  LineCountingIterator& operator++() {
    if (**this == '\n') ++*line;
    std::istreambuf_iterator<char>::operator++();
    return *this;
  }
  uint64_t* line = nullptr;
};

/// Takes the parser's events, and builds the outline and one launch at a time.
class DocumentBuilder {
 public:
  /// Throws an Error that reads "cause" for a launch of the wrong shape.
  using LaunchVisitor = std::function<void(Json& launch)>;

  DocumentBuilder(const std::string& name, LaunchVisitor visit) : name_(name), visit_(std::move(visit)) {}

  Json read(std::istream& input) {
    const int first = input.peek();
    if (first == EOF) refuse("the file is empty");
    if (first == 0xff || first == 0xfe) throw Error(name_ + ": the file is in UTF-16; save it as UTF-8");
    if (first == 0x1f) throw Error(name_ + ": the file is compressed; unpack it, or pipe `zcat` to `warpsim report -`");
    input_ = input.rdbuf();
    Json::sax_parse(LineCountingIterator{{input}, &line_}, LineCountingIterator{}, this);
    checkFormat();
    if (wrongLaunch_) throw Error(*wrongLaunch_);
    try {
      checkOutline(outline_);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}; {}", name_, error.what(), remedy));
    }
    return std::move(outline_);
  }

  // nlohmann's SAX interface.
  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(int64_t value) { return scalar(value); }
  bool number_unsigned(uint64_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*text*/) {
    // Some tools write every number as a real one.
    return value >= 0 && value < 0x1p53 && value == std::floor(value) ? scalar(static_cast<uint64_t>(value))
                                                                      : scalar(value);
  }
  bool string(std::string& value) { return scalar(std::move(value)); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& key) {
    if (open_.size() == 1) {
      if (outline_.contains("format")) checkFormat();
      if (outline_.contains(key)) refuse(fmt::format("`{}` is given twice", fitted(key, 40)));
      if (key == "traceEvents") refuse("this is a trace, for Perfetto");
      inLaunches_ = key == "launches";
    }
    if (open_.back()->size() >= mostMembers) refuse(fmt::format("an object has over {} members", mostMembers));
    key_ = std::move(key);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& /*error*/) {
    if (!outline_.is_object()) refuse("this is not JSON");
    if (open_.empty()) refuse("there is more after the document's end");
    if (input_->sgetc() == EOF) {
      throw Error(fmt::format("{}:{}: the file is cut short; copy it again, or repeat the run", name_, line_));
    }
    refuse("the JSON is broken here");
  }

 private:
  static constexpr const char* remedy = "name a file that `warpsim run --json` wrote";

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("{}:{}: {}; {}", name_, line_, cause, remedy));
  }

  void checkFormat() const {
    const Json format = outline_.value("format", Json());
    if (!format.is_number_unsigned() || format == 0) {
      throw Error(fmt::format("{}: this is not a result, since it has no `format` number; {}", name_, remedy));
    }
    if (format != 1) {
      throw Error(fmt::format("{}: this has format {}, and this version reads format 1; use a newer warpsim", name_,
                              format.dump()));
    }
  }

  [[nodiscard]] bool atLaunch() const { return inLaunches_ && open_.size() == 2 && open_.back()->is_array(); }

  Json& place(Json value) {
    if (open_.empty()) {
      if (!value.is_object()) refuse("this is not a result, which is a JSON object");
      return outline_ = std::move(value);
    }
    if (atLaunch()) {
      launchLine_ = line_;
      return launch_ = std::move(value);
    }
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value)) : (parent[key_] = std::move(value));
  }

  bool scalar(Json value) {
    place(std::move(value));
    return valueEnded();
  }

  bool open(Json empty) {
    if (open_.size() == mostDepth) refuse(fmt::format("the JSON is nested over {} deep", mostDepth));
    open_.push_back(&place(std::move(empty)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return valueEnded();
  }

  bool valueEnded() {
    if (!atLaunch() || wrongLaunch_) return true;
    try {
      visit_(launch_);
      ++launches_;
    } catch (const Error& error) {
      wrongLaunch_ = fmt::format("{}:{}: in launch {}, {}; {}", name_, launchLine_, launches_, error.what(), remedy);
      // A `format` still to come may be the better explanation.
      if (outline_.contains("format")) throw Error(*wrongLaunch_);
    }
    return true;
  }

  const std::string& name_;
  LaunchVisitor visit_;
  std::streambuf* input_ = nullptr;
  uint64_t line_ = 1;
  Json outline_;
  std::vector<Json*> open_;  ///< The objects and arrays that have not ended, outermost first.
  std::string key_;
  bool inLaunches_ = false;
  Json launch_;
  uint64_t launchLine_ = 0;
  uint64_t launches_ = 0;
  std::optional<std::string> wrongLaunch_;
};

/// As in a `LaunchRecord`.
Json digestOf(const Json& launch) {
  Json digest = {
      {"symbol", launch.at("symbol")}, {"notes", launch.at("notes")}, {"recorded", launch.contains("samples")}};
  if (launch.contains("sampling")) digest["sampled"] = true;
  const Json& metrics = launch.at("metrics");
  if (const auto time = metrics.find("gpu__time_duration.sum"); time != metrics.end()) digest["nanoseconds"] = *time;
  return digest;
}

}  // namespace

StoredRun::StoredRun(std::istream& input, const std::string& name, std::fstream spool) : spool_(std::move(spool)) {
  uint64_t offset = 0;
  DocumentBuilder builder(name, [&](Json& launch) {
    checkLaunch(launch);
    tally_.add(digestOf(launch), offset);
    recorded_ |= launch.contains("samples");
    const std::string line = toCompactJson(launch) + '\n';
    spool_ << line;
    offset += line.size();
  });
  try {
    outline_ = std::make_unique<Json>(builder.read(input));
  } catch (const std::ios::failure& error) {
    throw Error(fmt::format("{}: cannot read the file ({}); check its disk", name, error.code().message()));
  }
  if (!spool_.flush()) {
    throw Error(name + ": there is no room for a working copy of its launches; set TMPDIR to a directory with room");
  }
}

StoredRun::~StoredRun() = default;

std::vector<std::string> StoredRun::errors() const {
  std::vector<std::string> messages;
  for (const Json& error : outline_->at("errors")) messages.push_back(error.at("message"));
  return messages;
}

bool StoredRun::interrupted() const { return outline_->at("interrupted"); }

RunSource StoredRun::source() {
  const auto lineAt = [this](uint64_t offset) {
    std::string line;
    std::getline(spool_.seekg(static_cast<std::streamoff>(offset)), line);
    return line;
  };
  const auto forEachLaunch = [this, lineAt](const TextVisitor& visit) {
    for (uint64_t index = 0, offset = 0; index < tally_.count(); ++index) {
      const std::string line = lineAt(offset);
      offset += line.size() + 1;
      visit(line);
    }
  };
  return {*outline_, tally_, [lineAt](uint64_t offset) { return Json::parse(lineAt(offset)); }, forEachLaunch};
}

}  // namespace warpsim
