// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

/// Changes to one NIC's settings (see nic_settings.hpp), which last as long as this object.
///
/// Each old value goes into a journal in /run before the new one is written. A guardian process
/// undoes the journal if this one is killed, and the next run does if both are. One process at a
/// time may change a NIC.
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

    [[nodiscard]] const Interface& interface() const { return interface_; }

private:
    void open_journal();
    void start_guardian();
    void undo(int journal) const noexcept;

    Interface interface_;
    std::string path_;
    Descriptor journal_;
    Descriptor lifeline_; ///< the guardian acts when this closes
    pid_t guardian_ = 0;
};

} // namespace wirelat
