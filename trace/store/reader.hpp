// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/database.hpp"
#include "trace/store/recording.hpp"

#include <vector>

namespace wirelat {

/// Reads a recording's messages in the order of their calls.
class MessageCursor {
public:
    explicit MessageCursor(Statement select) : select_(std::move(select)) {}

    /// False after the last.
    bool next(Message& message);

private:
    Statement select_;
};

class RecordingReader {
public:
    explicit RecordingReader(const std::string& path);

    [[nodiscard]] const std::string& label() const { return database_.label(); }
    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] const std::vector<Flow>& flows() const { return flows_; }
    [[nodiscard]] const Counters& counters() const { return counters_; }
    [[nodiscard]] uint64_t last_message_id() const;

    /// With `one_in`, only the messages whose digest plus IP id it divides.
    [[nodiscard]] MessageCursor messages(uint64_t one_in = 1) const;

    [[noreturn]] void fail_as_damaged(std::string_view how) const;

private:
    [[nodiscard]] int64_t number(const std::string& sql) const;
    void check_format() const;
    void read_session();
    void read_flows();

    Database database_;
    Session session_;
    std::vector<Flow> flows_;
    Counters counters_;
};

} // namespace wirelat
