// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/kernel.hpp"
#include "user/afxdp-pingpong/engines/tcp_connection.hpp"
#include "user/afxdp-pingpong/traffic/sockperf.hpp"
#include "user/libwirelat/spin_time.hpp"
#include "user/system/waiting.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace wirelat {
namespace {

constexpr size_t write_size = size_t{256} << 10;
constexpr size_t most_connections = 1024;
constexpr Nanos connect_time = 3 * second;

class TcpEngine final : public Engine {
public:
    TcpEngine(std::vector<Socket> sockets, const EngineOptions& options)
        : threads_(options.plan.threads), peer_(options.peer),
          waiter_(spin_time_for(options.plan.wait)), room_(write_size),
          drafts_(options.batch.value_or(largest_batch)), received_(drafts_.size())
    {
        connections_.reserve(most_connections);
        poll_set_.reserve(most_connections + 1);
        if (!peer_) {
            listener_ = duplicate(sockets[0].fd());
            check(fcntl(listener_.get(), F_SETFL, O_NONBLOCK), "set up a listening socket");
            check(listen(listener_.get(), most_connections), "listen for connections");
        }
        poll_set_.push_back({.fd = listener_.get(), .events = POLLIN});
        if (const auto peer = options.peer)
            for (const Socket& socket : sockets)
                connect(socket, *peer);
        if (options.is_flat_out && connections_.size() == 1)
            connections_[0].stream();
    }

    [[nodiscard]] EngineFacts facts() const override
    {
        return {.mode = "tcp",
                .description = "kernel TCP",
                .busy_polling = busy_polled_ ||
                                (!connections_.empty() && is_busy_polling(connections_[0].fd()))};
    }

    [[nodiscard]] uint32_t max_payload(bool) const override { return sockperf::largest_message; }
    [[nodiscard]] EngineCounts counts() const override { return {}; }

    Messages draft(size_t count, uint32_t size) override
    {
        return lay_out(room_, Messages(drafts_).first(std::min(count, drafts_.size())), size);
    }

    size_t send(Messages drafts, uint32_t flow) override
    {
        TcpConnection& connection = connections_[flow / threads_];
        const bool has_room = connection.drain();
        if (has_room)
            connection.write(drafts);
        require_open(connection);
        return has_room ? drafts.size() : 0;
    }

    void wait_for_room(uint32_t flow, Nanos longest) override
    {
        wait_until_writable(connections_[flow / threads_].fd(), longest);
    }

    // What lies in a socket's buffer has not been sent, and may be megabytes.
    void flush() override
    {
        const Nanos deadline = now() + (stop_requested() ? second : 10 * second);
        for (TcpConnection& connection : connections_) {
            int queued = 0;
            while ((!connection.drain() ||
                    (ioctl(connection.fd(), SIOCOUTQNSD, &queued) == 0 && queued != 0)) &&
                   connection.failure() == 0 && now() < deadline)
                sleep_for(100 * microsecond);
            require_open(connection);
            if (now() >= deadline && !stop_requested())
                throw Error(ETIMEDOUT,
                            "the last messages have not left; check the link and the sink");
        }
    }

    Messages receive(Nanos timeout) override
    {
        // The poll set changes as connections come and go, so a wait ends when it does.
        const int count = waiter_.wait(timeout, poll_set_, [&] { return attempt(); });
        return Messages(received_).first(std::max(count, 0));
    }

    size_t reply(Messages received) override
    {
        connections_[current_].write(received);
        if (!connections_[current_].is_drained())
            poll_set_[current_ + 1].events = POLLOUT;
        return received.size();
    }

private:
    void connect(const Socket& socket, const Peer& peer)
    {
        const timeval patience{.tv_sec = connect_time / second};
        setsockopt(socket.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        if (const int code = socket.connect(peer.address, peer.port))
            throw Error(code,
                        "cannot connect to {}: {}; check that the other end runs there with "
                        "--engine tcp, and that no firewall is in the way",
                        to_text(peer.address, peer.port),
                        error_text(code == EINPROGRESS ? ETIMEDOUT : code));
        add(duplicate(socket.fd()), {});
    }

    void add(Descriptor socket, const wirelat_path& path)
    {
        poll_set_.push_back({.fd = socket.get(), .events = POLLIN});
        connections_.emplace_back(std::move(socket), path);
    }

    void require_open(const TcpConnection& connection) const
    {
        if (peer_ && connection.failure() != 0)
            throw Error(connection.failure(), "{} {}; check what runs on that port",
                        to_text(peer_->address, peer_->port),
                        connection.failure() == EPROTO ? "does not answer as a sockperf server does"
                                                       : "has closed the connection");
    }

    /// Returns how many messages it read, or -1 if the connections have changed.
    int attempt()
    {
        // A poll() before each read would add its own time to a lone connection's round trips.
        constexpr unsigned turns_between_polls = 1024;
        const bool polls = connections_.size() != 1 || ++turns_ % turns_between_polls == 0;
        if (polls && poll(poll_set_.data(), poll_set_.size(), 0) > 0 && poll_set_[0].revents != 0)
            return accept_one();

        for (size_t turn = 0; turn < connections_.size(); turn++) {
            current_ = (current_ + 1) % connections_.size();
            if (!polls || poll_set_[current_ + 1].revents != 0 ||
                connections_[current_].has_message())
                if (const int count = read_current())
                    return count;
        }
        return 0;
    }

    int read_current()
    {
        // A server reads no more from a client that does not take its replies.
        TcpConnection& connection = connections_[current_];
        const bool drained = connection.drain();
        const size_t count = drained || peer_ ? connection.read(received_) : 0;
        poll_set_[current_ + 1].events = (drained || peer_ ? POLLIN : 0) | (drained ? 0 : POLLOUT);
        if (count != 0 || connection.failure() == 0)
            return static_cast<int>(count);

        require_open(connection);
        busy_polled_ = busy_polled_ || is_busy_polling(connection.fd());
        std::swap(connection, connections_.back());
        poll_set_[current_ + 1] = poll_set_.back();
        connections_.pop_back();
        poll_set_.pop_back();
        current_ = 0;
        return -1;
    }

    int accept_one()
    {
        sockaddr_in6 client{};
        socklen_t size = sizeof client;
        Descriptor socket(
            accept4(listener_.get(), reinterpret_cast<sockaddr*>(&client), &size, SOCK_CLOEXEC));
        if (socket && connections_.size() < most_connections) {
            wirelat_path path{};
            name_sender(path, client);
            add(std::move(socket), path);
        }
        return -1;
    }

    uint32_t threads_;
    std::optional<Peer> peer_;
    Descriptor listener_;
    std::vector<TcpConnection> connections_;
    std::vector<pollfd> poll_set_; ///< the listener, and then the connections
    size_t current_ = 0;
    unsigned turns_ = 0;
    bool busy_polled_ = false;
    Waiter waiter_;
    std::vector<uint8_t> room_;
    std::vector<Message> drafts_;
    std::vector<Message> received_;
};

} // namespace

Engines open_tcp_engines(const EngineOptions& options)
{
    if (options.plan.group || (options.peer && is_multicast(options.peer->address)))
        throw Error(EINVAL, "TCP has no multicast; use --engine udp or xsk");

    Engines engines;
    for (auto& sockets : open_sockets(usable_interface(options), options, true))
        engines.push_back(std::make_unique<TcpEngine>(std::move(sockets), options));
    return engines;
}

} // namespace wirelat
