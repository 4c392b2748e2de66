// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

/// The old values of changed settings (see settings.hpp), in a file that one process holds at a
/// time.
///
/// The file is the line "wirelat-journal\t1", and then a line "NAME\tOLD VALUE" for each change,
/// oldest first. It lies in /run, so like the settings it does not outlast a reboot.
class Journal {
public:
    using Entry = std::pair<std::string, std::string>;

    struct Outcome {
        std::vector<Entry> restored;
        std::vector<std::string> failures;
    };

    static constexpr std::string_view of_a_run = "run";
    static constexpr std::string_view of_tuning = "tuned";

    /// With an interface of index 0, it is the journal of the host's own settings.
    Journal(Interface interface, std::string_view purpose);

    /// The entries in a file's text, without a last line that a crash cut short.
    static std::vector<Entry> parse(std::string_view text, const std::string& path);

    /// Takes the file, if there is one and no other process holds it.
    bool take_over();

    /// Notes a value that an undo is to restore.
    void save(const Entry& entry);

    /// Throws, and leaves the old value, unless the new one reads back.
    void set(const std::string& name, const std::string& value);

    /// Restores the entries after the first `kept`, the latest first. Those that fail stay.
    Outcome undo(size_t kept = 0);

    void remove_if_empty() noexcept;

    /// Waits a moment for the file, and makes it if there is none.
    void hold();

    [[nodiscard]] bool exists() const { return access(path_.c_str(), F_OK) == 0; }
    [[nodiscard]] std::vector<Entry> entries() const;
    [[nodiscard]] int fd() const { return file_.get(); }
    [[nodiscard]] const Interface& interface() const { return interface_; }

private:
    bool lock(int flags);
    void append(const Entry& entry);
    void restore(const Entry& entry, Outcome& outcome) const;

    Interface interface_;
    std::string path_;
    Descriptor file_;
};

} // namespace wirelat
