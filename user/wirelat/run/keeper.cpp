// SPDX-License-Identifier: MIT
// The keeper's loop, and which processes it serves.
#include "user/wirelat/run/keeper.hpp"

#include "user/libwirelat/spin_time.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"
#include "user/wirelat/run/holders.hpp"

#include <linux/netfilter/nfnetlink.h>
#include <linux/xfrm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <thread>

namespace wirelat {
namespace {

constexpr Nanos tick_interval = second;

/// Connections that have yet to show the secret. More could use up our descriptors.
constexpr int most_strangers = 128;

Descriptor listen_for(const Interface& device)
{
    const preload::KeeperAddress address(device.index);
    Descriptor listener(check(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0), "open a socket"));

    // The keeper of a program that was just killed needs a moment.
    if (!wait_until(2 * second,
                    [&] { return bind(listener.get(), address.get(), address.size) == 0; }))
        throw Error(EBUSY, "{}: another `wirelat run` has it; `ss -xlp` shows its keeper, as @{}",
                    device.label, &address.address.sun_path[1]);
    check(listen(listener.get(), SOMAXCONN), "listen for the program");
    return listener;
}

PortPlan plan_for(const RunOptions& options)
{
    return {.interface = options.interface, .role = Role::doors};
}

std::optional<OutputFile> open_output(const std::string& path)
{
    return path.empty() ? std::nullopt : std::make_optional<OutputFile>(path);
}

void send_reply(const Client& client, const preload::Reply& reply, int carried = -1)
{
    preload::send_message(client.connection.get(), preload::bytes_of(reply), {}, carried, 0);
}

} // namespace

Keeper::Keeper(const RunOptions& options, pid_t program, std::string secret)
    : Keeper(options, program, std::move(secret), find_usable_nic(plan_for(options)))
{
}

Keeper::Keeper(const RunOptions& options, pid_t program, std::string secret, const Nic& nic)
    : options_(options), program_(program), secret_(std::move(secret)),
      json_(open_output(options.json_path)), listener_(listen_for(nic.device)),
      routing_news_(NETLINK_ROUTE,
                    {RTNLGRP_LINK, RTNLGRP_NEIGH, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
                     RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE, RTNLGRP_IPV6_RULE,
                     RTNLGRP_IPV4_NETCONF, RTNLGRP_NEXTHOP}),
      firewall_news_(NETLINK_NETFILTER, {NFNLGRP_NFTABLES}),
      ipsec_news_(NETLINK_XFRM, {XFRMNLGRP_POLICY}), site_(plan_for(options), nic),
      bulletin_file_(make_shared_file("wirelat-bulletin", sizeof(preload::Bulletin))),
      bulletin_(map_memory<preload::Bulletin>(sizeof(preload::Bulletin), bulletin_file_.get())),
      now_{.interface = site_.nic.named},
      admissions_(now_, *bulletin_, ledger_, start_time_of(program)),
      paths_(bulletin_->paths, now_.interface, site_.mtu, ledger_)
{
    bulletin_->spin_time = options.spin_time.value_or(spin_time_for(WIRELAT_WAIT_AUTO));
    bulletin_->insists_on_spinning = options.spin_time.has_value();
    adopt(program);

    // Many drivers renegotiate the link when they take an XDP program.
    await_carrier(site_.nic.device);
    read_interface();
    read_firewall();
    next_tick_ = now() + tick_interval;
}

void Keeper::run()
{
    while (!has_ended() && !stop_requested())
        wait_and_handle();
    finish();
}

void Keeper::wait_and_handle()
{
    std::vector<pollfd> sources;
    const auto watch = [&](int fd) { sources.push_back({.fd = fd, .events = POLLIN}); };
    for (const int fd : {routing_news_.fd(), firewall_news_.fd(), ipsec_news_.fd()})
        watch(fd);
    std::vector<pid_t> pids;
    for (const auto& [pid, handle] : members_) {
        pids.push_back(pid);
        watch(handle.get());
    }
    for (const Client& client : clients_)
        watch(client.connection.get());
    watch(listener_.get());

    const timespec longest =
        to_timespec(std::max<Nanos>(0, std::min(next_tick_, admissions_.next_check()) - now()));
    ppoll(sources.data(), sources.size(), &longest, nullptr);

    // News comes first, so that an answer is never older than its question.
    auto source = sources.begin();
    const auto is_ready = [&] { return (source++)->revents != 0; };
    if (is_ready())
        hear_routing_news();
    const bool has_firewall_news = is_ready();
    if (is_ready() || has_firewall_news)
        read_firewall();
    for (const pid_t pid : pids)
        if (is_ready())
            part_with(pid);
    clients_.remove_if(
        [&](Client& client) { return (is_ready() || !client.is_trusted) && !serve(client); });

    // Always, since a process that leaves may have made a connection for its child just before.
    accept_clients();
    for (const Client& client : clients_)
        if (client.is_leaving)
            part_with(client.pid);
    for (Client& client : clients_)
        if (!has_ended() && std::exchange(client.is_leaving, false))
            send_reply(client, {});

    if (now() >= admissions_.next_check()) {
        std::set<pid_t> members;
        for (const auto& member : members_)
            members.insert(member.first);
        admissions_.check_holders(members);
    }
    if (now() >= next_tick_)
        tick();
}

void Keeper::accept_clients()
{
    const auto is_stranger = [](const Client& client) { return !client.is_trusted; };
    while (Descriptor connection{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK)}) {
        if (!serve(clients_.emplace_back(std::move(connection))))
            clients_.pop_back();
        if (std::ranges::count_if(clients_, is_stranger) > most_strangers) {
            const auto oldest = std::ranges::find_if(clients_, is_stranger);
            oldest->deadline = 0;
            if (!serve(*oldest))
                clients_.erase(oldest);
        }
    }
}

// Anyone can connect, and pass a descriptor whose closing blocks. So nothing is taken from a
// stranger, and its connection is closed on another thread.
void Keeper::check_secret(Client& client) const
{
    struct {
        preload::Request request;
        std::array<char, preload::longest_tail> tail;
    } hello{};
    const ssize_t size = recv(client.connection.get(), &hello, sizeof hello, MSG_PEEK);
    if (size < 0 && errno == EAGAIN && now() < client.deadline)
        return;

    client.is_trusted = std::cmp_equal(size, sizeof hello.request + secret_.size()) &&
                        std::string_view(hello.tail.data(), secret_.size()) == secret_;
    if (!client.is_trusted)
        std::thread([connection = std::move(client.connection)] {}).detach();
}

// Returns false if the client has gone, or is a stranger.
bool Keeper::serve(Client& client)
{
    if (!client.is_trusted)
        check_secret(client);
    if (!client.is_trusted)
        return static_cast<bool>(client.connection);

    // So that one client cannot keep the others waiting.
    constexpr int most_requests = 256;
    std::array<char, preload::longest_tail> buffer{};
    for (int served = 0; served < most_requests; served++) {
        preload::Request request{};
        Descriptor carried;
        const ssize_t size = preload::receive_message(client.connection.get(),
                                                      preload::bytes_of(request), buffer, carried);
        if (size < 0 && errno == EAGAIN)
            break;

        if (size < 0) {
            drop(client);
            return false;
        }

        Answer given;
        try {
            given = answer(client, request, {buffer.data(), static_cast<size_t>(size)},
                           std::move(carried));
        } catch (const Error& error) {
            ledger_.note(error.what(), error.what());
        }
        if (request.wants_reply && !client.is_leaving)
            send_reply(client, given, given.carried.get());
    }
    return true;
}

void Keeper::drop(Client& client)
{
    admissions_.forget_all(client);
    if (now_.tenant == &client)
        end_lease({});
    admissions_.check_holders_soon();
}

void Keeper::adopt(pid_t pid)
{
    if (Descriptor handle{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))})
        members_[pid] = std::move(handle);
}

void Keeper::part_with(pid_t pid)
{
    if (members_.erase(pid) == 0 || pid != program_)
        return;

    // Whoever reads a daemon's first output would wait for us to close the pipe.
    struct stat status = {};
    const auto stays = [&](const Client& client) { return client.is_trusted && client.pid != pid; };
    if ((!members_.empty() || std::ranges::any_of(clients_, stays)) &&
        fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

bool Keeper::has_ended() const
{
    return members_.empty() && std::ranges::none_of(clients_, [](const Client& client) {
               return client.is_trusted && !client.has_left;
           });
}

void Keeper::tick()
{
    next_tick_ = now() + tick_interval;
    check_program_loaded();
    note_brief_sockets();

    if (!options_.ignores_firewall) {
        now_.firewall.read_legacy_tables();
        admissions_.reconsider();
    }
    admissions_.check_twins();
    if (const Lease* lease = claimed_lease())
        paths_.refresh(lease->epoch());
}

void Keeper::check_program_loaded()
{
    if (!std::exchange(has_heard_program_, true))
        Ledger::say(printable(options_.command[0]) +
                    " has not loaded the library, so its sockets stay with the kernel; it may be "
                    "static, 32-bit or set-user-ID");
}

bool Keeper::note_brief_sockets()
{
    const preload::Counts& brief = bulletin_->brief;
    if (!has_brief_sockets_ &&
        preload::load(brief.kernel_sent) + preload::load(brief.kernel_received) != 0) {
        has_brief_sockets_ = true;
        Ledger::say(fmt::format("the program opens many short-lived sockets, so the kernel carries "
                                "each new one's first {} datagrams",
                                preload::few_datagrams));
    }
    return has_brief_sockets_;
}

void Keeper::finish()
{
    check_program_loaded();
    for (const Client& client : clients_)
        admissions_.forget_all(client);
    if (note_brief_sockets())
        ledger_.close({.name = "short-lived sockets", .counts = bulletin_->brief});
    if (ledger_.is_empty())
        Ledger::say("the program used no UDP socket through libc, so nothing was accelerated");
    else if (options_.prints_counts)
        ledger_.print_counts();
    if (json_)
        json_->write(ledger_.json(now_.interface.label, now_.mode));
}

} // namespace wirelat
