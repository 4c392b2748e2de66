// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/frame.hpp"
#include "user/libwirelat/stamps.hpp"
#include "user/preload/keeper_link.hpp"
#include "user/preload/socket.hpp"

namespace wirelat::preload {

/// The NIC's AF_XDP rings, which one process of the program has at a time, and the datagrams that
/// wait in their frames. It needs the lock, except where it says otherwise.
class Lane {
public:
    /// Opens the rings on the frames of a lease, and has the keeper claim the traffic. Throws.
    Lane(KeeperLink& keeper, const Layout& layout, const Descriptor& frames);

    // These two need no lock.
    [[nodiscard]] bool has_frames() const { return !rings_->is_drained(); }
    [[nodiscard]] uint32_t knocks() const { return load(board_->knocks); }

    [[nodiscard]] uint32_t epoch() const { return load(board_->epoch); }
    [[nodiscard]] uint32_t ifindex() const { return ifindex_; }
    [[nodiscard]] Stamps& stamps() { return stamps_; }

    /// The sockets that have a door, and those that have datagrams.
    [[nodiscard]] const std::vector<Socket*>& members() const { return members_; }
    [[nodiscard]] std::vector<Socket*>& ready() { return ready_; }

    void add(Socket& socket);
    void remove(Socket& socket);

    /// Moves frames from the rings to their sockets. False if there were none.
    bool pump() { return has_frames() && take_frames(); }

    /// Shuts the socket's door, and fetches what had passed it.
    void shut(Socket& socket);

    void drop_first(Socket& socket);

    /// Does what was put off. For when there is nothing to receive.
    void tidy() { rings_->tidy(); }

    /// Where to write the payload of a datagram, or null if the NIC is not taking any.
    uint8_t* begin_datagram(bool ipv4);

    /// Takes the frame over. submit() sends all that were added.
    void add_datagram(const wirelat_packet& packet, const Mac& own_mac, HeaderFields fields);
    void submit();

    /// Waits until the NIC has what was sent, so that the kernel cannot overtake it.
    void await_departure();

    void flush() { rings_->flush(); }

private:
    /// The most that XDP lets in, and as many again for frames that were given up too soon.
    static constexpr size_t most_datagrams = 1024;

    bool take_frames();
    bool keep(std::span<uint8_t> frame);
    void grant_room() { grant(board_->limit, arrived_ - unread_, ring_size_); }

    template <typename Condition>
    bool tidy_until(Condition condition);
    template <typename Condition>
    bool await_nic(Condition condition);

    Stamps stamps_;
    std::unique_ptr<Rings> rings_;
    Mapping<wl_board> board_;
    Station station_;
    uint32_t ifindex_;
    uint32_t ring_size_;
    uint32_t arrived_ = 0;
    uint32_t unread_ = 0;
    uint16_t next_ip_id_;
    bool is_stalled_ = false;

    std::vector<Socket*> members_;
    std::vector<Socket*> ready_;
    std::vector<Datagram*> free_;
    std::array<Socket*, WL_MAX_DOORS> by_door_{};
    std::array<Datagram, most_datagrams> datagrams_{};
};

} // namespace wirelat::preload
