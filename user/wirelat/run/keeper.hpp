// SPDX-License-Identifier: MIT
#pragma once

#include "user/page/output_file.hpp"
#include "user/wirelat/run/admissions.hpp"
#include "user/wirelat/run/options.hpp"
#include "user/wirelat/run/paths.hpp"

#include <list>

namespace wirelat {

/// The privileged process behind `wirelat run`. It holds the XDP program, answers the preload
/// library, and follows the kernel's changes. It is on no datagram's way.
class Keeper {
public:
    Keeper(const RunOptions& options, pid_t program, std::string secret);

    [[nodiscard]] uint32_t ifindex() const { return site_.nic.device.index; }

    /// Returns when the program's last process has ended.
    void run();

private:
    Keeper(const RunOptions& options, pid_t program, std::string secret, const Nic& nic);

    // keeper.cpp: the program's processes.
    void wait_and_handle();
    void accept_clients();
    void check_secret(Client& client) const;
    bool serve(Client& client);
    void drop(Client& client);
    void adopt(pid_t pid);
    void part_with(pid_t pid);
    [[nodiscard]] bool has_ended() const;
    void tick();
    void check_program_loaded();
    bool note_brief_sockets();
    void finish();

    // requests.cpp: what the library asks.
    struct Answer : preload::Reply {
        Descriptor carried;
    };
    Answer answer(Client& client, const preload::Request& request, std::string_view tail,
                  Descriptor carried);
    Answer examine(const Client& client, const preload::Request& request, std::string_view refusal,
                   int socket);
    Descriptor answer_tenant(const preload::Request& request, std::string_view tail,
                             Descriptor carried);
    void end_lease(std::string_view failure);

    // news.cpp: the kernel's changes.
    void hear_routing_news();
    void read_interface();
    void read_firewall();
    [[nodiscard]] Lease* claimed_lease();

    const RunOptions& options_;
    pid_t program_;
    std::string secret_;
    std::optional<OutputFile> json_;

    /// Those who are leaving wait for their connections to close, which is after all else has gone.
    std::list<Client> clients_;
    std::map<pid_t, Descriptor> members_;
    bool has_heard_program_ = false;
    bool has_brief_sockets_ = false;

    /// Before the site, as it keeps other keepers off the NIC.
    Descriptor listener_;
    NetlinkNews routing_news_;
    NetlinkNews firewall_news_;
    NetlinkNews ipsec_news_;
    Site site_;

    Descriptor bulletin_file_;
    Mapping<preload::Bulletin> bulletin_;
    Ledger ledger_;
    Circumstances now_;
    Admissions admissions_;
    Paths paths_;
    Nanos next_tick_;
};

} // namespace wirelat
