// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/kernel.hpp"
#include "user/afxdp-pingpong/engines/udp_sender.hpp"
#include "user/libwirelat/spin_time.hpp"
#include "user/system/waiting.hpp"

#include <linux/sock_diag.h>

namespace wirelat {
namespace {

constexpr uint32_t default_batch = 64;

/// Room for any datagram. The odd cache line keeps the slots off each other's cache sets.
constexpr size_t slot_size = 65536 + 64;

void widen_receive_buffer(int socket, int size)
{
    // Without CAP_NET_ADMIN, net.core.rmem_max is the limit.
    if (setsockopt(socket, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof size) != 0)
        set_option(socket, SOL_SOCKET, SO_RCVBUF, size, "widen a socket's buffer");
}

void aim_at_group(const Socket& socket, bool ipv4, int hops)
{
    // What stays on this host would count without having crossed the wire.
    constexpr std::string_view action = "set a socket up for multicast";
    const int level = ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
    set_option(socket.fd(), level, ipv4 ? IP_MULTICAST_LOOP : IPV6_MULTICAST_LOOP, 0, action);
    set_option(socket.fd(), level, ipv4 ? IP_MULTICAST_TTL : IPV6_MULTICAST_HOPS, hops, action);
}

class UdpEngine final : public Engine {
public:
    UdpEngine(const Interface& interface, std::vector<Socket> sockets, const EngineOptions& options)
        : mtu_(interface.mtu), threads_(options.plan.threads), sockets_(std::move(sockets)),
          connected_(options.peer.has_value()), sender_(options),
          waiter_(spin_time_for(options.plan.wait)), poll_set_{.fd = fd(), .events = POLLIN},
          received_(options.batch.value_or(default_batch)), slots_(received_.size()),
          headers_(received_.size()), replies_(received_.size()),
          room_(std::make_unique_for_overwrite<uint8_t[]>(received_.size() * slot_size)) // NOLINT
    {
        widen_receive_buffer(fd(), options.job == Job::receive ? 16 << 20 : 4 << 20);
        if (options.peer)
            connect(*options.peer, options.plan.group_hops);
        else
            listen(options.plan.group);
    }

    [[nodiscard]] EngineFacts facts() const override
    {
        EngineFacts facts = sender_.troubles();
        facts.mode = "udp";
        facts.description = sender_.segments() ? "kernel UDP with segmentation" : "kernel UDP";
        facts.busy_polling = is_busy_polling(fd());
        return facts;
    }

    [[nodiscard]] uint32_t max_payload(bool ipv4) const override
    {
        return std::min<uint32_t>(mtu_, UINT16_MAX) - ip_and_udp_size(ipv4);
    }

    [[nodiscard]] EngineCounts counts() const override
    {
        using Memory = std::array<uint32_t, SK_MEMINFO_VARS>;
        return {.socket_drops = get_option<Memory>(fd(), SOL_SOCKET, SO_MEMINFO)[SK_MEMINFO_DROPS]};
    }

    Messages draft(size_t count, uint32_t size) override { return sender_.draft(count, size); }

    size_t send(Messages drafts, uint32_t flow) override
    {
        return sender_.send(sockets_[flow / threads_].fd(), drafts);
    }

    void wait_for_room(uint32_t flow, Nanos longest) override
    {
        wait_until_writable(sockets_[flow / threads_].fd(), longest);
    }

    Messages receive(Nanos timeout) override
    {
        return Messages(received_).first(
            waiter_.wait(timeout, {&poll_set_, 1}, [&] { return read_datagrams(); }));
    }

    // The kernel refuses to send to or from a broadcast or group address, so those go unanswered.
    size_t reply(Messages received) override
    {
        for (size_t index = 0; index < received.size(); index++) {
            const size_t slot = (received[index].data - room_.get()) / slot_size;
            slots_[slot].payload.iov_len = received[index].length;
            replies_[index] = headers_[slot];
        }

        size_t sent = 0;
        for (size_t at = 0; at < received.size();) {
            const int count = sendmmsg(fd(), &replies_[at], received.size() - at, MSG_DONTWAIT);
            sent += std::max(count, 0);
            at += std::max(count, 1);
        }
        return sent;
    }

private:
    struct Slot {
        iovec payload;
        sockaddr_in6 sender;
        alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(in6_pktinfo))> control;
    };

    [[nodiscard]] int fd() const { return sockets_[0].fd(); }

    void connect(const Peer& peer, int hops)
    {
        for (const Socket& socket : sockets_) {
            if (is_multicast(peer.address))
                aim_at_group(socket, is_ipv4(peer.address), hops);
            if (const int code = socket.connect(peer.address, peer.port))
                throw Error(code, "cannot send to {}: {}; check the interface's addresses",
                            to_text(peer.address, peer.port), error_text(code));
        }
    }

    // A server must know which of its addresses was asked, to answer from that one.
    void listen(const std::optional<Address>& group)
    {
        constexpr std::string_view action = "ask for destination addresses";
        if (sockets_[0].has_ipv6())
            set_option(fd(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1, action);
        else
            set_option(fd(), IPPROTO_IP, IP_PKTINFO, 1, action);
        if (group)
            sockets_[0].join(*group);
    }

    /// A call for several datagrams returns only after it has looked for one more. So it is made
    /// only when the last two looks both found some.
    size_t read_datagrams()
    {
        const size_t wanted = streak_ >= 2 ? received_.size() : 1;
        const ssize_t count = wanted == 1 && connected_ ? read_one() : read_many(wanted);
        streak_ = count <= 0 || (wanted > 1 && count == 1) ? 0 : streak_ + 1;
        return std::max<ssize_t>(count, 0);
    }

    ssize_t read_one()
    {
        const ssize_t size = recv(fd(), room_.get(), slot_size, MSG_DONTWAIT);
        received_[0].data = room_.get();
        received_[0].length = size;
        return size < 0 ? -1 : 1;
    }

    ssize_t read_many(size_t wanted)
    {
        for (size_t index = 0; index < std::min(used_, slots_.size()); index++) {
            Slot& slot = slots_[index];
            slot.payload = {&room_[index * slot_size], slot_size};
            headers_[index].msg_hdr = {.msg_name = &slot.sender,
                                       .msg_namelen = sizeof slot.sender,
                                       .msg_iov = &slot.payload,
                                       .msg_iovlen = 1,
                                       .msg_control = slot.control.data(),
                                       .msg_controllen = slot.control.size()};
        }
        const int count = recvmmsg(fd(), headers_.data(), wanted, MSG_DONTWAIT, nullptr);
        used_ = std::max(count, 0);
        for (size_t index = 0; index < used_; index++) {
            received_[index].data = &room_[index * slot_size];
            received_[index].length = headers_[index].msg_len;
            name_sender(received_[index].path, slots_[index].sender);
        }
        return count;
    }

    uint32_t mtu_;
    uint32_t threads_;
    std::vector<Socket> sockets_; ///< only the first receives
    bool connected_;
    UdpSender sender_;
    Waiter waiter_;
    pollfd poll_set_;
    size_t streak_ = 0;
    size_t used_ = SIZE_MAX; ///< slots whose headers the kernel has written to
    std::vector<Message> received_;
    std::vector<Slot> slots_;
    std::vector<mmsghdr> headers_;
    std::vector<mmsghdr> replies_;
    std::unique_ptr<uint8_t[]> room_; // NOLINT(*-c-arrays): a vector would touch every page.
};

} // namespace

Engines open_udp_engines(const EngineOptions& options)
{
    // Each socket on the port would get its own copy of a group's datagrams.
    if (options.plan.group && options.plan.threads > 1)
        throw Error(EINVAL, "kernel sockets cannot divide a group among threads; use --engine xsk");

    const Interface interface = usable_interface(options);
    Engines engines;
    for (auto& sockets : open_sockets(interface, options, false))
        engines.push_back(std::make_unique<UdpEngine>(interface, std::move(sockets), options));
    return engines;
}

} // namespace wirelat
