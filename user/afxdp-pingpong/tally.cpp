// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/tally.hpp"

namespace wirelat {

void Tally::sent(Nanos time)
{
    requests_[next_++ % window] = {.sent = time, .answered = false};
    counts_.sent++;
}

bool Tally::replied(std::optional<uint64_t> sequence, Nanos time)
{
    if (!sequence || *sequence == 0 || *sequence >= next_) {
        counts_.corrupt++;
        return false;
    }
    if (*sequence < first_counted_ || next_ - *sequence > window)
        return false;

    Request& request = requests_[*sequence % window];
    if (request.answered) {
        counts_.duplicate++;
        return false;
    }
    request.answered = true;
    counts_.received++;
    round_trips_.add(time - request.sent);
    if (*sequence < highest_answered_)
        counts_.reordered++;
    highest_answered_ = std::max(highest_answered_, *sequence);
    return *sequence + 1 == next_;
}

void Tally::end_warm_up()
{
    first_counted_ = next_;
    counts_ = {};
    round_trips_ = {};
}

} // namespace wirelat
