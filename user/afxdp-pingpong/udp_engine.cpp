// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engine.hpp"
#include "user/afxdp-pingpong/sockperf.hpp"
#include "user/libwirelat/spin_time.hpp"
#include "user/system/route.hpp"
#include "user/system/udp_socket.hpp"
#include "user/system/waiting.hpp"

namespace wirelat {
namespace {

Interface usable_interface(const EngineOptions& options)
{
    Interface interface = find_interface(options.interface);
    require_link(interface);
    return interface;
}

class UdpEngine final : public Engine {
public:
    UdpEngine(const EngineOptions& options, uint16_t port)
        : interface_(usable_interface(options)), socket_(interface_, port),
          waiter_(spin_time_for(options.wait)), poll_set_{.fd = socket_.fd(), .events = POLLIN}
    {
        if (options.wait == WIRELAT_WAIT_BUSY_POLL)
            enable_busy_polling(socket_.fd());

        // A server must know which of its addresses was asked, to answer from that one.
        if (port != 0) {
            constexpr std::string_view action = "ask for destination addresses";
            if (socket_.has_ipv6())
                set_option(socket_.fd(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1, action);
            else
                set_option(socket_.fd(), IPPROTO_IP, IP_PKTINFO, 1, action);
        }
    }

    [[nodiscard]] std::string_view mode() const override { return "udp"; }
    [[nodiscard]] std::string describe() const override { return "kernel UDP"; }
    [[nodiscard]] bool is_busy_polling() const override
    {
        return wirelat::is_busy_polling(socket_.fd());
    }
    [[nodiscard]] uint64_t bad_checksums() const override { return 0; }

    [[nodiscard]] uint32_t max_payload(bool ipv4) const override
    {
        return interface_.mtu - ip_and_udp_size(ipv4);
    }

    void connect(const Address& address, uint16_t port) override
    {
        find_route(interface_, address);
        socket_.connect(address, port);
        connected_ = true;
    }

    Bytes draft(uint32_t size) override { return draft_ = Bytes(outgoing_).first(size); }

    // What the kernel refuses to send, or hears was unreachable, shows as a lost message.
    void send() override { ::send(socket_.fd(), draft_.data(), draft_.size(), MSG_DONTWAIT); }

    std::optional<Bytes> receive(Nanos timeout) override
    {
        ssize_t size = -1;
        const auto attempt = [&] { return (size = read_datagram()) >= 0; };
        if (!waiter_.wait(timeout, {&poll_set_, 1}, attempt))
            return std::nullopt;
        payload_.iov_len = size;
        return Bytes(incoming_).first(size);
    }

    // The kernel refuses to send to or from a broadcast or group address, so those go unanswered.
    bool reply() override { return sendmsg(socket_.fd(), &header_, MSG_DONTWAIT) >= 0; }

private:
    ssize_t read_datagram()
    {
        if (connected_)
            return recv(socket_.fd(), incoming_.data(), incoming_.size(), MSG_DONTWAIT);

        payload_ = {incoming_.data(), incoming_.size()};
        header_ = {.msg_name = &sender_,
                   .msg_namelen = sizeof sender_,
                   .msg_iov = &payload_,
                   .msg_iovlen = 1,
                   .msg_control = control_.data(),
                   .msg_controllen = control_.size()};
        return recvmsg(socket_.fd(), &header_, MSG_DONTWAIT);
    }

    Interface interface_;
    UdpSocket socket_;
    Waiter waiter_;
    pollfd poll_set_;
    bool connected_ = false;
    std::vector<uint8_t> outgoing_ = std::vector<uint8_t>(sockperf::largest_message);
    std::vector<uint8_t> incoming_ = std::vector<uint8_t>(UINT16_MAX);
    Bytes draft_;
    iovec payload_{};
    msghdr header_{};
    sockaddr_in6 sender_{};
    alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(in6_pktinfo))> control_{};
};

} // namespace

std::unique_ptr<Engine> open_udp_engine(const EngineOptions& options, uint16_t port)
{
    return std::make_unique<UdpEngine>(options, port);
}

} // namespace wirelat
