// The command line's grammar. A subcommand is a struct of options and a function, in a file of its own; an `add`
// function here binds the two, so that CLI11, which is slow to compile, is included once.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <memory>
#include <span>

#include "cli/check.h"
#include "cli/config.h"
#include "cli/gpus.h"
#include "cli/occupancy.h"
#include "cli/options.h"
#include "cli/prepare.h"
#include "cli/python_tool.h"
#include "cli/report.h"
#include "cli/run.h"
#include "cli/yaml.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

void addGpuOptions(CLI::App& command, GpuChoice& gpu) {
  command.add_option("--gpu", gpu.nameOrFile, "A GPU that `warpsim gpus` lists, or a YAML file (default h100)")
      ->type_name("NAME|FILE");
  command.add_option("--set", gpu.settings, "Change a key that `warpsim config keys` lists; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void addGpus(CLI::App& app) {
  app.add_subcommand("gpus", "List the GPUs that --gpu knows by name")->callback(listGpus);
}

void addConfig(CLI::App& app) {
  CLI::App* config = app.add_subcommand("config", "Show a GPU's configuration, or what its keys mean");
  config->require_subcommand(1);

  auto showOptions = std::make_shared<ShowConfigOptions>();
  CLI::App* show = config->add_subcommand("show", "Print every key's value, as YAML that --gpu accepts");
  addGpuOptions(*show, showOptions->gpu);
  show->add_option("--json", showOptions->jsonFile, "Write JSON in base units instead; - is standard output")
      ->type_name("FILE");
  show->callback([showOptions] { showConfig(*showOptions); });

  auto keysOptions = std::make_shared<ListKeysOptions>();
  CLI::App* keys = config->add_subcommand("keys", "Describe every key, with its value and range");
  addGpuOptions(*keys, keysOptions->gpu);
  keys->add_flag("--markdown", keysOptions->markdown, "Print the table of the reference page");
  keys->callback([keysOptions] { listKeys(*keysOptions); });

  config->add_subcommand("resolve")->group("")->add_option_function<std::string>("FILE", resolveConfigs)->required();
}

void addOccupancy(CLI::App& app) {
  auto options = std::make_shared<OccupancyOptions>();
  CLI::App* command = app.add_subcommand("occupancy", "Say how many blocks fit on an SM, and what limits them");
  addGpuOptions(*command, options->gpu);
  command->add_option("--block-size", options->blockSize, "Threads per block, 1 to 1024")
      ->required()
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  command->add_option("--registers", options->registers, "Registers per thread, up to 255 (default 32)")
      ->check(CLI::Range(0, 255).description(""))
      ->type_name("N");
  command->add_option("--shared", options->shared, "Shared memory per block, such as 4096 or 48KiB (default 0)")
      ->type_name("BYTES");
  command->add_option("--barriers", options->barriers, "Barriers per block, up to 16 (default 1)")
      ->check(CLI::Range(0, 16).description(""))
      ->type_name("N");
  command->add_option("--json", options->jsonFile, "Also write the metrics as JSON; - is standard output")
      ->type_name("FILE");
  command->callback([options] { showOccupancy(*options); });
}

/// The module parses its own arguments, --help among them. `end` is the end of argv.
CLI::App* addPythonTool(CLI::App& app, const char* name, const char* module, char** end, const char* help) {
  return app.add_subcommand(name, help)->preparse_callback([=](size_t remaining) {
    execPythonTool(module, {end - remaining, end});
  });
}

void addYaml(CLI::App& app) {
  app.add_subcommand("yaml")->group("")->add_option_function<std::string>("FILE", printYamlAsJson)->required();
}

std::string explainWrongCall(const CLI::App* app, const CLI::Error& error) {
  std::string name = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    name += " " + app->get_name();
  }
  if (app->get_require_subcommand_min() == 0) {
    return fmt::format("{}: {}; see `{} --help`\n", name, error.what(), name);
  }
  // CLI11 would say only that a subcommand is required.
  const std::vector<std::string> rest = app->remaining();
  const std::string cause = rest.empty() ? "a subcommand is missing" : rest.front() + " is not a subcommand";
  return fmt::format("{}: {}\n\n{}", name, cause, app->help());
}

template <class T>
CLI::Option* addCount(CLI::App& command, const char* name, T& count, int64_t least, int64_t most, const char* help) {
  return command.add_option(name, count, help)->check(CLI::Range(least, most).description(""))->type_name("N");
}

void addChoice(CLI::App& command, const char* name, std::string& choice, const std::vector<std::string>& words,
               const char* help) {
  command.add_option(name, choice, help)
      ->check(CLI::IsMember(words).description(""))
      ->type_name(fmt::to_string(fmt::join(words, "|")));
}

void addNvccFlags(CLI::App& command, std::vector<std::string>& flags) {
  command.add_option("--nvcc-flags", flags, "Flags for compiling a .cu file, in one argument; repeatable")
      ->type_name("FLAGS")
      ->allow_extra_args(false);
}

void addRecordingOptions(CLI::App& command, RecordingOptions& recording) {
  command.add_flag("--record", recording.on, "Keep warps' timelines, samples and code in the results, as --html does");
  addCount(command, "--record-launches", recording.launches, 1, 10'000, "Record at most N launches (default 32)");
  addCount(command, "--record-sm", recording.sm, 0, INT32_MAX, "Follow warps of SM N (default 0)");
  addCount(command, "--record-scheduler", recording.scheduler, 0, INT32_MAX,
           "Follow those of its scheduler N (default: the first with a warp)");
  addCount(command, "--record-from", recording.from, 0, int64_t{1} << 60, "Follow them from a launch's cycle N");
  addCount(command, "--record-intervals", recording.intervals, 1, 10'000'000,
           "Follow them for N changes of state (default 40000)");
}

/// The options that `run` and `report` share.
void addOutputs(CLI::App& command, OutputOptions& outputs) {
  const auto addFile = [&](const char* name, std::string& file, const char* help) {
    const auto check = [](const std::string& word) {
      // CLI11 would take the next option for the name.
      return word.empty() || word.starts_with("--") ? "the file's name is missing" : "";
    };
    return command.add_option(name, file, help)->check(check)->type_name("FILE");
  };
  addFile("--html", outputs.html, "Write a page that shows why each kernel takes its time; - is standard output");
  addFile("--csv", outputs.csv, "Write the metrics as ncu's raw page does; - is standard output");
  CLI::Option* trace = addFile("--trace", outputs.trace, "Write a trace for Perfetto; - is standard output");
  TraceOptions& limits = outputs.traceOptions;
  addCount(command, "--trace-events", limits.events, 1, 100'000'000, "The most events in the trace (default 300000)")
      ->needs(trace);
  addCount(command, "--trace-blocks", limits.blocks, 0, UINT32_MAX, "Trace only each launch's first N blocks")
      ->needs(trace);
  addCount(command, "--trace-warps", limits.warps, 0, UINT32_MAX, "Trace only each launch's first N recorded warps")
      ->needs(trace);
  command.add_flag("--trace-cycles", limits.inCycles, "Let each nanosecond of the trace be one SM cycle")->needs(trace);
}

void addRun(CLI::App& app, std::span<char*> words, int& status) {
  constexpr int64_t many = 1'000'000'000;
  auto options = std::make_shared<RunOptions>();
  RunSettings& settings = options->settings;
  CLI::App* command = app.add_subcommand("run", "Run a CUDA program or a launch file, and report on its kernels");
  addGpuOptions(*command, options->gpu);
  addChoice(*command, "--mode", options->mode, {"auto", "timing", "functional", "sampled"},
            "functional times nothing, sampled some blocks, and timing all; auto samples only large launches");
  command->add_flag("--skip-untimed-blocks", settings.skipsUntimedBlocks,
                    "Do not run the blocks that sampling leaves untimed; the program's results are then incomplete");
  addChoice(*command, "--isa", options->isa, {"auto", "ptx", "sass"},
            "Which code runs; auto is sass, and ptx for a kernel whose SASS cannot be had or decoded");
  command->add_flag("--lines", settings.countsLines,
                    "Count executions and stalls for each instruction and source line");
  addRecordingOptions(*command, settings.recording);
  command->add_flag("--what-if", settings.whatIf,
                    "Time each launch again with one resource at a time doubled or ideal");
  command->add_flag("--sanitize", settings.sanitize, "Also report uninitialised reads and races in shared memory");
  addCount(*command, "--max-cycles", settings.maxCycles, 1, INT64_MAX,
           "Stop a kernel that runs for more than N cycles");
  command->add_flag("--simulated-clock", settings.simulatedClock,
                    "Let the host's clocks count the GPU's time, in place of the time spent simulating it");
  command->add_flag("--check-reads", settings.decoding.checksReads)->group("");
  command->add_flag("--prepare", options->prepareOnly)->group("");
  addCount(*command, "--threads", settings.threads, 1, 4096, "Host threads for timed launches (default 1)");
  command->add_option("--kernel", settings.selection.kernelPattern, "Time only kernels whose plain name matches")
      ->type_name("REGEX");
  command->add_flag("--first-of-each", settings.selection.firstOfEach, "Time only each kernel's first launch");
  addCount(*command, "--launch-skip", settings.selection.skip, 0, many, "Run the first N matching launches untimed");
  addCount(*command, "--launch-count", settings.selection.count, 1, many, "Time only N launches");
  command->add_flag("--kill", settings.selection.killAfterLast, "Stop the program after those N launches");
  addChoice(*command, "--cache-control", options->cacheControl, {"none", "all"},
            "all empties the caches before each timed launch (default none)");
  command->add_option("--like", options->like, "Take the clocks and cache state from a capture, a result or ncu's CSV")
      ->check([](const std::string& file) { return file.empty() ? "the file's name is empty" : ""; })
      ->type_name("MEASURED");
  addCount(*command, "--registers", settings.registersPerThread, 1, 255, "Pretend that each thread has N registers");
  addCount(*command, "--max-blocks-per-sm", settings.maxBlocksPerSm, 1, many,
           "Pretend that only N blocks fit on an SM");
  addCount(*command, "--window", settings.maxWindow, 1, many, "")->group("");
  addNvccFlags(*command, options->nvccFlags);
  command->add_option("--json", options->outputs.json, "Also write the results as JSON; - is standard output")
      ->type_name("FILE");
  addOutputs(*command, options->outputs);
  const CLI::Option* program =
      command->add_option("PROGRAM", options->command, "A .cu file, an executable or a launch file, then its arguments")
          ->required()
          ->type_name("");
  command->positionals_at_end();
  command->callback([=, &status] {
    // The words as they were typed: CLI11 would take "[a,b]" for a list.
    const auto typed = words.last(std::ranges::count(command->parse_order(), program));
    options->command.assign(typed.begin(), typed.end());
    status = run(*options);
  });
}

void addReport(CLI::App& app, int& status) {
  auto options = std::make_shared<ReportOptions>();
  CLI::App* command = app.add_subcommand("report", "Print a stored run's report, or write its page, table or trace");
  command->add_option("RESULT", options->results, "What `warpsim run --json` wrote; - is standard input")
      ->required()
      ->type_name("");
  addOutputs(*command, options->outputs);
  command->callback([=, &status] { status = report(*options); });
}

void addCheck(CLI::App& app, int& status) {
  auto options = std::make_shared<CheckOptions>();
  CLI::App* command = app.add_subcommand("check", "Say what a program needs that warpsim lacks, without running it");
  addGpuOptions(*command, options->gpu);
  addChoice(*command, "--isa", options->isa, {"auto", "ptx", "sass"}, "Which code must be supported; auto is either");
  addNvccFlags(*command, options->nvccFlags);
  CLI::Option* coverage =
      command->add_flag("--coverage")->description("Print all the functions and opcodes, as Markdown");
  command->add_option("PROGRAM", options->program, "A .cu file, an executable, a library, a launch file or device code")
      ->excludes(coverage)
      ->type_name("");
  command->callback([=, &status] {
    if (coverage->count() > 0) {
      printCoverage();
    } else {
      status = check(*options);
    }
  });
}

int runCommandLine(int argc, char** argv) {
  CLI::App app("Runs CUDA programs on a simulated NVIDIA GPU.", "warpsim");
  app.set_version_flag("--version", "warpsim " WARPSIM_VERSION);
  app.require_subcommand(1);
  app.failure_message(explainWrongCall);

  int status = 0;  // A subcommand with an exit status of its own takes a reference to this.
  addRun(app, {argv, argv + argc}, status);
  addReport(app, status);
  addCheck(app, status);
  addGpus(app);
  addConfig(app);
  addOccupancy(app);
  char** end = argv + argc;
  addPythonTool(app, "compare", "validation.compare", end, "Set a run's results beside a measurement of a real GPU");
  addPythonTool(app, "validate", "validation.validate", end,
                "Rerun what was measured on real GPUs, and report the errors");
  addPythonTool(app, "sweep", "studies.sweep", end, "Run workloads on many GPUs, here or on a Slurm cluster");
  addPythonTool(app, "lab", "studies.lab", end, "List and run lessons on what makes kernels fast");
  addPythonTool(app, "capture", "validation.kit", end, "Measure the workloads on this machine's real GPU");
  addPythonTool(app, "docs", "manual", end, "List the pages of the documentation, or print one");
  addPythonTool(app, "complete", "manual.completion", end, "")->group("");
  addYaml(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrongCallStatus;
  }
  return status;
}

}  // namespace
}  // namespace warpsim

int main(int argc, char** argv) {
  try {
    return warpsim::runCommandLine(argc, argv);
  } catch (const warpsim::Error& error) {
    fmt::print(stderr, "warpsim: {}\n", error.what());
    return warpsim::wrongCallStatus;
  }
}
