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
    /// The client's cells and the server's.
    const std::array<std::string, 2>& ends_of(size_t conversation);
    [[nodiscard]] const char* protocol_of(size_t conversation) const;

    const JoinContext& context_;
    CsvRows rows_;
    std::vector<std::array<std::string, 2>> ends_;
};

/// A name as a cell that no spreadsheet takes for a formula, and no terminal for a command.
std::string csv_text(std::string_view name);

} // namespace wirelat
