// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/database.hpp"
#include "trace/store/slow_message.hpp"

#include <atomic>
#include <deque>
#include <functional>

namespace wirelat {

/// Of a file that is damaged or cut short, it reads what comes before the damage.
class RecordingReader {
public:
    /// Reads messages in the order of their calls.
    class Cursor {
    public:
        /// False after the last.
        bool next(Message& message);

    private:
        friend RecordingReader;
        Cursor(const RecordingReader& reader, Statement select)
            : reader_(&reader), select_(std::move(select))
        {
        }

        const RecordingReader* reader_;
        Statement select_;
        int64_t last_id_ = 0;
        bool page_is_empty_ = true;
        bool is_cut_ = false;
    };

    explicit RecordingReader(const std::string& path);

    [[nodiscard]] const std::string& label() const { return database_.label(); }
    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] const std::vector<Flow>& flows() const { return flows_; }
    [[nodiscard]] const Accounts& accounts() const { return accounts_; }
    [[nodiscard]] bool is_damaged() const { return is_damaged_; }

    /// Roughly.
    [[nodiscard]] uint64_t message_count() const;

    /// With `one_in`, only a part of the messages, chosen alike in every recording.
    [[nodiscard]] Cursor messages(uint64_t one_in = 1) const;

    /// Roughly in the order in which they ended. There are none without a Session::slow_rule.
    void for_each_slow_message(const std::function<void(const SlowMessage&)>& visit) const;

    /// The sparsest sample in force at any time from `from` to `to`.
    [[nodiscard]] uint32_t sample_during(Nanos from, Nanos to) const;

    void note_damage() const { is_damaged_ = true; }

private:
    bool step(Statement& select) const;
    void check_format() const;
    void read_session();
    void read_slow_rule();
    void read_flows();
    void read_accounts();

    Database database_;
    Session session_;
    std::vector<SampleStep> samples_;
    std::vector<Flow> flows_;
    Accounts accounts_;
    bool has_places_ = false; ///< the columns of CPUs and queues
    mutable std::atomic<bool> is_damaged_ = false;
};

using Recordings = std::deque<RecordingReader>;

/// Whether one recorder wrote both.
bool same_run(const RecordingReader& one, const RecordingReader& other);
bool has_several_hosts(const Recordings& recordings);

} // namespace wirelat
