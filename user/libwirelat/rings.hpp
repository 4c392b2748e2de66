// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/transmitter.hpp"

#include <poll.h>

#include <algorithm>

namespace wirelat {

/// Which of a NIC's queues to bind, and how.
struct RingsPlan {
    uint32_t first_queue;
    uint32_t stride;
    uint32_t queue_count; ///< the NIC's
    uint32_t ring;
    uint32_t stock; ///< frames that each queue keeps with the kernel
    uint16_t bind_flags;
    bool busy_poll;
};

/// One thread's AF_XDP sockets and frames. It deals in whole frames, and once it is open it throws
/// nothing. Refilling and reaping are put off until tidy(), or until they cannot wait.
class Rings {
public:
    Rings(Umem frames, const Interface& device, const RingsPlan& plan);
    Rings(const Rings&) = delete;

    [[nodiscard]] bool is_zero_copy() const { return zero_copy_; }
    [[nodiscard]] bool is_device_gone() const { return device_gone_; }

    /// A socket for each queue, in order.
    [[nodiscard]] std::span<pollfd> poll_set() { return poll_set_; }
    [[nodiscard]] std::span<const pollfd> poll_set() const { return poll_set_; }
    [[nodiscard]] Transmitter& transmitter() { return *transmitter_; }

    // Any thread may ask these two.
    [[nodiscard]] uint64_t overflowed() const;
    [[nodiscard]] bool is_drained() const
    {
        return std::ranges::none_of(queues_, [](const auto& queue) { return queue->has_frames(); });
    }

    /// What the queues are owed is not spare: in zero-copy mode the host's traffic needs it.
    [[nodiscard]] uint32_t spare_frames() const
    {
        uint32_t spare = umem.free_count();
        for (const auto& queue : queues_)
            spare -= std::min(spare, queue->owed);
        return spare;
    }

    /// Passes up to `most` received frames to `keep`, and frees those for which it returns false.
    template <typename Keep>
    void take(size_t most, Keep keep)
    {
        // Starting one further each time keeps a busy queue from starving the others.
        for (size_t turn = 0; turn < queues_.size() && most != 0; turn++) {
            most -= take_from(*queues_[next_queue_], most, keep);
            next_queue_ = next_queue_ + 1 == queues_.size() ? 0 : next_queue_ + 1;
        }
    }

    /// Sends what was added to the transmitter.
    void submit() { note_failure(transmitter_->submit()); }

    /// Reaps, refills and wakes the driver.
    void tidy();

    /// Gives queued frames 100 ms to leave.
    void flush();

    /// AF_XDP does not end a sleep when its device goes, so a long wait asks now and then.
    void check_device() { note_failure(queues_[0]->wake()); }

    Umem umem;

private:
    template <typename Keep>
    size_t take_from(Queue& queue, size_t most, Keep& keep)
    {
        size_t frames = 0;
        for (; frames < most; frames++) {
            const std::span frame = queue.next_frame();
            if (frame.data() == nullptr)
                break;
            if (!keep(frame))
                umem.release(umem.address_of(frame.data()));
        }
        if (frames == 0)
            return 0;

        queue.release_slots();
        if (queue.owed >= refill_batch)
            tidy();
        return frames;
    }

    // A link that is down may come back, and a full device drains. Only removal is final.
    void note_failure(int code) { device_gone_ = device_gone_ || code == ENXIO || code == ENODEV; }

    std::vector<std::unique_ptr<Queue>> queues_;
    std::unique_ptr<Transmitter> transmitter_;
    std::vector<pollfd> poll_set_;
    size_t next_queue_ = 0;
    bool zero_copy_ = false;
    bool busy_poll_;
    bool device_gone_ = false;
};

} // namespace wirelat
