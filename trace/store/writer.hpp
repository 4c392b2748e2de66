// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/database.hpp"
#include "trace/store/slow_message.hpp"

#include <vector>

namespace wirelat {

/// Refuses a path that exists, unless `replace`: then it removes the file.
void make_way_for(const std::string& path, bool replace);

class RecordingWriter final : public RecordingSink {
public:
    RecordingWriter(const std::string& path, bool replace, const Session& session);

    void add(const Flow& flow) override;
    void add(const Message& message) override;

    void add(const SlowMessage& slow);
    void add(const SampleStep& step);

    /// Makes everything so far survive a kill. If a reader has the file, the next call does.
    void checkpoint(Nanos ended, const Accounts& accounts);
    void finish(Nanos ended, const Accounts& accounts);

    /// With what is not yet on the disk.
    [[nodiscard]] uint64_t bytes() const;

private:
    void write_pending(Nanos ended, const Accounts& accounts);

    Database database_;
    Statement insert_flow_;
    Statement insert_message_;
    Statement insert_batch_;
    Statement insert_slow_;
    std::vector<Message> batch_;
};

} // namespace wirelat
