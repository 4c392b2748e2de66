// SPDX-License-Identifier: MIT
#include "trace/join/join.hpp"

#include "trace/join/exchanges.hpp"
#include "trace/join/transits.hpp"
#include "user/system/process.hpp"

#include <future>
#include <queue>

namespace wirelat {
namespace {

struct Placed {
    Message message;
    Origin origin;
};

/// Gives all the recordings' messages in order of their common time.
class Merger {
public:
    Merger(const JoinContext& context, const Conversations& conversations)
        : context_(context), conversations_(conversations)
    {
        for (size_t recording = 0; recording < context.recordings.size(); recording++) {
            cursors_.push_back(context.recordings[recording].messages());
            heads_.emplace_back();
            advance(recording);
        }
    }

    /// Empty after the last.
    std::vector<Placed> next_batch()
    {
        constexpr size_t batch_size = 8192;
        std::vector<Placed> batch;
        batch.reserve(batch_size);
        while (batch.size() < batch_size && !order_.empty()) {
            const size_t recording = order_.top().second;
            order_.pop();

            const auto& places = conversations_.places[recording];
            const RecordingReader& reader = context_.recordings[recording];
            if (const auto place = places.find(heads_[recording].flow); place == places.end()) {
                // In a file that is still being recorded, it is a flow that began after we did.
                if (reader.session().complete)
                    reader.note_damage();
            } else if (!place->second.is_repeat)
                batch.push_back({heads_[recording],
                                 {recording, place->second.conversation, place->second.end}});
            advance(recording);
        }
        return batch;
    }

private:
    void advance(size_t recording)
    {
        if (cursors_[recording].next(heads_[recording]))
            order_.emplace(heads_[recording].call + context_.clocks.shift(recording), recording);
    }

    using Entry = std::pair<Nanos, size_t>;

    const JoinContext& context_;
    const Conversations& conversations_;
    std::vector<RecordingReader::Cursor> cursors_;
    std::vector<Message> heads_;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order_;
};

} // namespace

void join(JoinContext& context, const Conversations& conversations)
{
    Merger merger(context, conversations);
    Exchanges exchanges(context);
    Transits transits(context);

    // Reading takes as long as matching, so it runs a batch ahead on another thread.
    for (std::vector<Placed> batch = merger.next_batch(); !batch.empty();) {
        if (stop_requested())
            return;
        auto coming = std::async(std::launch::async, &Merger::next_batch, &merger);
        for (const auto& [message, origin] : batch) {
            const Nanos time = context.common_time(origin, message.call);
            exchanges.settle_until(time);
            transits.settle_until(time);

            // Where the sockets do not tell, the client is the one that spoke first.
            std::optional<size_t>& client = context.conversations[origin.conversation].client;
            if (!client)
                client = message.is(Message::sent) ? origin.end : 1 - origin.end;
            exchanges.read(origin, message);
            transits.read(origin, message);
        }
        batch = coming.get();
    }
    exchanges.finish();
    transits.finish();
}

} // namespace wirelat
