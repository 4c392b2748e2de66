// SPDX-License-Identifier: MIT
#pragma once

#include "user/tuning/journal.hpp"

namespace wirelat {

/// Changes to one NIC's settings that last as long as this object.
///
/// A guardian process undoes them if this one is killed, and the next run does if both are.
class Changes {
public:
    /// Undoes what a killed run left. Nothing else happens until a value really changes.
    explicit Changes(Interface interface);
    Changes(const Changes&) = delete;
    ~Changes();

    /// Throws, and leaves the old value, unless the NIC reads the new one back.
    void set(const std::string& name, const std::string& value);

    /// As set(), for a setting that the caller can do without.
    bool try_set(const std::string& name, const std::string& value);

    [[nodiscard]] const Interface& interface() const { return journal_.interface(); }

private:
    void start_guardian();

    Journal journal_;
    Descriptor lifeline_; ///< the guardian acts when this closes
    pid_t guardian_ = 0;
};

} // namespace wirelat
