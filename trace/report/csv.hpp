// SPDX-License-Identifier: MIT
#pragma once

#include "trace/report/analysis.hpp"

namespace wirelat {

enum class CsvRows : uint8_t { exchanges, messages };

/// Prints the heading at once, and each row as the join finds it.
class CsvPrinter final : public TripWatcher {
public:
    CsvPrinter(const JoinContext& context, CsvRows rows);

    void add(const Exchange& exchange, const Trip& trip) override;
    void add(const Transit& transit, const Trip& trip) override;

private:
    const JoinContext& context_;
    CsvRows rows_;
};

/// A name as a cell that no spreadsheet takes for a formula, and no terminal for a command.
std::string csv_text(std::string_view name);

} // namespace wirelat
