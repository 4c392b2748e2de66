// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/bulletin.hpp"

#include <map>
#include <set>

namespace wirelat {

/// One socket in one process, in words that are safe to print.
struct Account {
    std::string name;
    std::string process;
    bool was_accelerated = false;
    std::string reason; ///< why it is with the kernel now; empty if it is not
    preload::Counts counts;
};

/// What the user is told: notes as things happen, and counts at the end.
class Ledger {
public:
    static void say(const std::string& line);

    /// Says the first few lines, and after that only the first of each `kind`.
    void note(const std::string& kind, const std::string& line);

    void close(const Account& account);

    [[nodiscard]] bool is_empty() const { return accounts_.empty(); }
    void print_counts() const;
    [[nodiscard]] std::string json(const std::string& interface, const char* mode) const;

private:
    size_t lines_ = 0;
    std::set<std::string> kinds_;
    std::vector<Account> accounts_;
    preload::Counts total_;
};

} // namespace wirelat
