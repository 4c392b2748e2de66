// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/traits.hpp"
#include "user/wirelat/run/firewall.hpp"
#include "user/wirelat/run/lease.hpp"
#include "user/wirelat/run/ledger.hpp"

#include <deque>

namespace wirelat {

/// One connection from the preload library.
struct Client {
    Descriptor connection;
    pid_t pid = 0;
    bool is_trusted = false;              ///< it knew the secret
    Nanos deadline = now() + 10 * second; ///< to show that it does
    bool has_left = false;                ///< its process is exiting
    bool is_leaving = false;              ///< and waits for our word
};

/// What a ruling depends on, besides the socket. The keeper keeps it up to date.
struct Circumstances {
    Interface interface;
    std::vector<Address> addresses;
    bool is_interface_gone = false;
    Firewall firewall;
    bool has_ipsec_policy = false;

    std::optional<Lease> lease;
    const Client* tenant = nullptr;
    const char* mode = nullptr; ///< of the last lease
    std::string lease_failure;
};

/// Decides which of the program's sockets are accelerated, and says so.
class Admissions {
public:
    Admissions(Circumstances& circumstances, preload::Bulletin& bulletin, Ledger& ledger,
               uint64_t program_start);

    /// Gives Ruling::lease for a socket that lacks only that.
    preload::Reply examine(const Client& client, const preload::Request& request,
                           std::string_view refusal, int socket);

    void remark(const Client& client, uint32_t slot, std::string_view text);
    void retire(const Client& client, uint32_t slot);
    void forget(const Client& client, uint32_t slot);
    void forget_all(const Client& client);

    /// Gives the slot's kernel socket an IP packet that came by AF_XDP.
    bool hand_back(const Client& client, uint32_t slot, std::span<const uint8_t> packet);

    /// After a change of circumstances, has the library ask again where the ruling would differ.
    void reconsider();

    /// When check_holders() is next due, or `never`.
    [[nodiscard]] Nanos next_check() const { return next_check_; }

    /// Looks for the other holders of sockets that were given to another process.
    void check_holders(const std::set<pid_t>& members);
    void check_holders_soon();

    /// Looks whether sockets that shared a port with another still do.
    void check_twins();

private:
    struct Record {
        const Client* client;
        uint64_t cookie;
        ino_t inode;
        Account account;

        preload::Endpoint local;
        uint32_t ifindex = 0;
        bool has_ipv4 = false;
        bool has_ipv6 = false;
        std::string refusal;

        uint32_t exposures = 0;
        uint32_t cleared_exposures = 0;
        std::string other_holder;

        bool has_door = false;
        bool has_twin = false;
        std::optional<std::string> said;
    };

    Record* find(const Client& client, uint32_t slot);
    uint32_t enter(const Client& client, int socket);
    void describe(Record& record, int socket) const;

    /// Why the socket stays with the kernel, or nothing.
    [[nodiscard]] std::string judge(const Record& record) const;
    void announce(Record& record);
    void ask_again(uint32_t slot);
    void remove_door(uint32_t slot, Record& record);
    void check_twin(uint32_t slot, Record& record);

    Circumstances& now_;
    preload::Bulletin& bulletin_;
    Ledger& ledger_;
    uint64_t program_start_;
    uint64_t netns_cookie_;
    std::map<uint32_t, Record> records_; ///< by slot
    std::deque<uint32_t> free_slots_;
    Nanos next_check_ = never;
    Nanos check_interval_ = 0;
};

} // namespace wirelat
