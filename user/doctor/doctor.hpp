// SPDX-License-Identifier: MIT
// Finds what makes a host slow. It changes nothing.
#pragma once

#include "user/doctor/files.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

enum class TuningProfile : uint8_t { latency, throughput };

/// In the order in which they are shown.
enum class Status : uint8_t { fail, warn, unknown, ok };
enum class Weight : uint8_t { high, medium, low };

/// One setting, by its name in user/tuning/settings.hpp.
struct Remedy {
    std::string name;
    std::string value;
    bool may_be_refused =
        false; ///< the kernel keeps some of these to itself, and does not say which
};

struct Finding {
    std::string id;
    Weight weight;
    std::string why;
    Status status = Status::unknown;
    std::string found;
    std::string fix;
    std::vector<Remedy> remedies;   ///< what `tune` can do about it
    std::vector<std::string> saved; ///< settings to put in the journal before any is changed
    bool only_by_name = false;      ///< because it weakens a safeguard
};

struct Examination {
    std::string interface; ///< empty for the host alone
    CpuSet cpus;           ///< where the program runs; the isolated ones if there are none
    TuningProfile profile = TuningProfile::latency;
    std::string root;
    bool measures = false;
};

/// The gravest first.
std::vector<Finding> examine(const Examination& examination);

/// The few faults that are likely to show in a result. It never throws.
std::vector<Finding> findings_that_bear(const Examination& examination);

/// Prints them on standard error, with the command that says more.
void mention(const std::vector<Finding>& findings, const Examination& examination);

const char* name_of(Status status);

} // namespace wirelat
