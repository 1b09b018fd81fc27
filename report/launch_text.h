// The text report's lines about one launch.
#pragma once

#include <string>
#include <vector>

#include "report/view.h"

namespace warpsim {

/// The mode that a launch got, and how much of it is estimated.
std::string modeText(const Json& launch);

/// Labelled rows: time, occupancy and, for a timed launch, busy units, stalls, memory traffic and the bottleneck.
std::string launchText(const LaunchView& launch);

/// "  Label       text", wrapped.
std::string labelledRow(std::string_view label, std::string_view text);
/// The label stands before the first.
std::string labelledRows(std::string_view label, const std::vector<std::string>& lines);

}  // namespace warpsim
