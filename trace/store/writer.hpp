// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/database.hpp"
#include "trace/store/recording.hpp"

#include <vector>

namespace wirelat {

class RecordingWriter final : public RecordingSink {
public:
    /// Refuses a path that exists, unless `replace`.
    RecordingWriter(const std::string& path, bool replace, const Session& session);

    void add(const Flow& flow) override;
    void add(const Message& message) override;

    /// Makes everything so far survive a kill. If a reader has the file, the next call does.
    void checkpoint(Nanos ended, const Counters& counters);
    void finish(Nanos ended, const Counters& counters);

    [[nodiscard]] uint64_t messages() const { return messages_; }

private:
    void write_pending(Nanos ended, const Counters& counters);

    Database database_;
    Statement insert_flow_;
    Statement insert_message_;
    Statement insert_batch_;
    std::vector<Message> batch_;
    uint64_t messages_ = 0;
};

} // namespace wirelat
