// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace wirelat {

struct Figure {
    enum class Kind : uint8_t { median, tail, rate, loss };

    std::string name;
    Kind kind;
    double value;              ///< of loss: how many were lost
    double out_of = 0;         ///< of loss only
    std::vector<double> parts; ///< the same figure over stretches of the run
};

/// What `compare` needs of a result that was saved with --json.
struct Saved {
    std::string path;
    std::string command;
    std::vector<Figure> figures;
    std::map<std::string, std::string> settings;
};

Saved read_saved(const std::string& path);

} // namespace wirelat
