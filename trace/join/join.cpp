// SPDX-License-Identifier: MIT
#include "trace/join/join.hpp"

#include "trace/join/exchanges.hpp"
#include "trace/join/transits.hpp"
#include "user/system/process.hpp"

#include <future>
#include <queue>

namespace wirelat {
namespace {

/// One recording's messages. Reading takes longer than matching, so it runs ahead on a thread.
class Stream {
public:
    Stream(const RecordingReader& recording, size_t batch_size)
        : cursor_(recording.messages()), batch_size_(batch_size), coming_(read_ahead())
    {
    }
    Stream(const Stream&) = delete;

    /// Null after the last. It is valid until the next call.
    const Message* next()
    {
        if (taken_ == batch_.size() && coming_.valid()) {
            batch_ = coming_.get();
            taken_ = 0;
            if (batch_.size() == batch_size_)
                coming_ = read_ahead();
        }
        return taken_ == batch_.size() ? nullptr : &batch_[taken_++];
    }

private:
    std::future<std::vector<Message>> read_ahead()
    {
        return std::async(std::launch::async, [this] {
            std::vector<Message> batch;
            batch.reserve(batch_size_);
            for (Message message; batch.size() < batch_size_ && cursor_.next(message);)
                batch.push_back(message);
            return batch;
        });
    }

    RecordingReader::Cursor cursor_;
    size_t batch_size_;
    std::vector<Message> batch_;
    size_t taken_ = 0;
    std::future<std::vector<Message>> coming_;
};

/// Visits all the recordings' messages in order of their common time, until Ctrl-C.
template <typename Visit>
void merge(const JoinContext& context, Visit visit)
{
    constexpr size_t in_all_batches = 32'768;
    const size_t count = context.recordings.size();
    std::deque<Stream> streams;
    for (const RecordingReader& recording : context.recordings)
        streams.emplace_back(recording, in_all_batches / count + 1);

    using Head = std::tuple<Nanos, size_t, const Message*>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    const auto advance = [&](size_t recording) {
        if (const Message* message = streams[recording].next())
            heads.emplace(message->call + context.clocks.shift(recording), recording, message);
    };
    for (size_t recording = 0; recording < count; recording++)
        advance(recording);

    while (!heads.empty() && !stop_requested()) {
        const auto [time, recording, message] = heads.top();
        heads.pop();
        visit(time, recording, *message);
        advance(recording);
    }
}

} // namespace

void join(JoinContext& context, const Conversations& conversations)
{
    Exchanges exchanges(context);
    Transits transits(context);
    merge(context, [&](Nanos time, size_t recording, const Message& message) {
        const auto place = conversations.places[recording].find(message.flow);
        if (place == conversations.places[recording].end()) {
            // In a file that is still being recorded, it is a flow that began after we did.
            if (context.recordings[recording].session().complete)
                context.recordings[recording].note_damage();
            return;
        }
        const auto [conversation, end, is_repeat] = place->second;
        if (is_repeat)
            return;

        // Where the sockets do not tell, the client is the one that spoke first.
        std::optional<size_t>& client = context.conversations[conversation].client;
        if (!client)
            client = message.is(Message::sent) ? end : 1 - end;

        exchanges.settle_until(time);
        transits.settle_until(time);
        exchanges.read({recording, conversation, end}, message);
        transits.read({recording, conversation, end}, message);
    });

    if (!stop_requested()) {
        exchanges.finish();
        transits.finish();
    }
}

} // namespace wirelat
