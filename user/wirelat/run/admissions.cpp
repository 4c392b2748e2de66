// SPDX-License-Identifier: MIT
#include "user/wirelat/run/admissions.hpp"

#include "user/system/text.hpp"
#include "user/wirelat/run/holders.hpp"
#include "user/wirelat/run/local_delivery.hpp"

#include <sys/stat.h>

#include <numeric>

namespace wirelat {
namespace {

using preload::no_slot;
using preload::Ruling;

/// For the moment after a fork, which is not worth a note.
constexpr std::string_view not_yet_checked = "another process was given it";

uint64_t netns_cookie_of(int socket)
{
    return get_option<uint64_t>(socket, SOL_SOCKET, SO_NETNS_COOKIE);
}

std::string name_process(pid_t pid)
{
    return fmt::format("{} (process {})", process_name(pid), pid);
}

} // namespace

Admissions::Admissions(Circumstances& circumstances, preload::Bulletin& bulletin, Ledger& ledger,
                       uint64_t program_start)
    : now_(circumstances), bulletin_(bulletin), ledger_(ledger), program_start_(program_start),
      netns_cookie_(netns_cookie_of(Descriptor(socket(AF_INET, SOCK_DGRAM, 0)).get())),
      free_slots_(WL_MAX_DOORS)
{
    std::iota(free_slots_.begin(), free_slots_.end(), 0);
}

Admissions::Record* Admissions::find(const Client& client, uint32_t slot)
{
    const auto entry = records_.find(slot);
    return entry != records_.end() && entry->second.client == &client ? &entry->second : nullptr;
}

bool Admissions::hand_back(const Client& client, uint32_t slot, std::span<const uint8_t> packet)
{
    const Record* record = find(client, slot);
    if (record == nullptr || !record->account.was_accelerated || now_.tenant != &client)
        return false;
    if (deliver_locally(now_.interface, record->local, packet))
        return true;
    remark(client, slot, "has datagrams that only this process can now read; is `lo` up?");
    return false;
}

uint32_t Admissions::enter(const Client& client, int socket)
{
    struct stat status = {};
    if (fstat(socket, &status) != 0 ||
        get_option<int>(socket, SOL_SOCKET, SO_PROTOCOL) != IPPROTO_UDP)
        return no_slot;
    if (free_slots_.empty()) {
        const std::string line = fmt::format(
            "sockets beyond {} at a time stay with the kernel, uncounted", WL_MAX_DOORS);
        ledger_.note(line, line);
        return no_slot;
    }

    const uint32_t slot = free_slots_.front();
    free_slots_.pop_front();
    bulletin_.slots.at(slot) = {};
    records_[slot] = {.client = &client,
                      .cookie = get_option<uint64_t>(socket, SOL_SOCKET, SO_COOKIE),
                      .inode = status.st_ino,
                      .account = {.process = process_name(client.pid)}};
    return slot;
}

void Admissions::describe(Record& record, int socket) const
{
    const int family = get_option<int>(socket, SOL_SOCKET, SO_DOMAIN);
    const preload::Traits traits(socket, family, {});
    record.local = traits.local;
    record.ifindex = traits.ifindex;

    const Address& address = record.local.address;
    record.has_ipv4 = is_ipv4(address) || (traits.has_ipv4 && is_wildcard(address));
    record.has_ipv6 = !is_ipv4(address);
    record.account.name = "udp " + to_text(address, record.local.port);
    if (netns_cookie_of(socket) != netns_cookie_)
        record.refusal = "it is in another network namespace";
}

std::string Admissions::judge(const Record& record) const
{
    const std::string& label = now_.interface.label;
    const Address& address = record.local.address;
    if (!record.refusal.empty())
        return record.refusal;
    if (record.local.port == 0)
        return "it is not bound";
    if (now_.is_interface_gone)
        return label + " is gone";
    if (record.ifindex != 0 && record.ifindex != now_.interface.index)
        return "it is bound to another interface than " + label;
    if (!is_wildcard(address) && !is_multicast(address) &&
        std::ranges::find(now_.addresses, address) == now_.addresses.end())
        return "its address is not one of " + label + "'s";

    const std::string rule =
        now_.firewall.find_rule(record.local.port, record.has_ipv4, record.has_ipv6);
    if (!rule.empty())
        return fmt::format("the firewall could apply to it ({}); --ignore-firewall skips the rules",
                           rule);
    if (now_.has_ipsec_policy)
        return "an IPsec policy could apply to it";

    if (record.exposures != record.cleared_exposures)
        return record.other_holder.empty() ? std::string(not_yet_checked)
                                           : record.other_holder + " has it too";
    if (now_.tenant != nullptr && now_.tenant != record.client)
        return fmt::format("{} has the queues of {}, which serve one process at a time",
                           name_process(now_.tenant->pid), label);
    return now_.lease_failure;
}

preload::Reply Admissions::examine(const Client& client, const preload::Request& request,
                                   std::string_view refusal, int socket)
{
    const uint32_t slot =
        find(client, request.slot) != nullptr ? request.slot : enter(client, socket);
    if (slot == no_slot)
        return {};

    Record& record = records_.at(slot);
    if (get_option<uint64_t>(socket, SOL_SOCKET, SO_COOKIE) != record.cookie)
        return {};
    describe(record, socket);
    if (!refusal.empty())
        record.refusal = printable(refusal);
    if (std::exchange(record.exposures, request.number) != request.number)
        check_holders_soon();

    if (request.has_door && !record.has_door && judge(record).empty()) {
        // We took its door away meanwhile. It must let go of that one before it gets another.
        ask_again(slot);
        return {Ruling::kernel, slot};
    }
    if (judge(record).empty()) {
        if (!now_.lease || !now_.lease->is_claimed())
            return {Ruling::lease, slot};
        try {
            if (!record.has_door)
                now_.lease->add_door(slot, record.cookie, socket);
            record.has_door = record.account.was_accelerated = true;
        } catch (const Error& error) {
            record.refusal = error.what();
        }
    }

    record.account.reason = judge(record);
    if (!record.account.reason.empty())
        remove_door(slot, record);
    announce(record);
    if (request.wants_groups)
        check_twin(slot, record);
    return {record.has_door ? Ruling::fast : Ruling::kernel, slot};
}

void Admissions::announce(Record& record)
{
    const Account& account = record.account;
    if (account.reason == not_yet_checked ||
        std::exchange(record.said, account.reason) == account.reason)
        return;
    const std::string news =
        account.reason.empty()
            ? fmt::format("is accelerated on {}, in {} mode", now_.interface.label, now_.mode)
            : "stays with the kernel: " + account.reason;
    ledger_.note(news, fmt::format("{} of {} {}", account.name, account.process, news));
}

void Admissions::remark(const Client& client, uint32_t slot, std::string_view text)
{
    const Record* record = find(client, slot);
    const std::string socket = record != nullptr ? record->account.name + " of " : "";
    ledger_.note(std::string(text),
                 fmt::format("{}{} {}", socket, process_name(client.pid), printable(text)));
}

void Admissions::check_twin(uint32_t slot, Record& record)
{
    if (!record.has_door || !now_.lease)
        return;
    const bool had_twin = std::exchange(
        record.has_twin, has_twin(record.inode, record.local.address, record.local.port));
    now_.lease->set_alone(slot, !record.has_twin);
    if (record.has_twin && !had_twin)
        remark(*record.client, slot,
               "receives multicast through the kernel: another socket shares its port");
}

void Admissions::check_twins()
{
    for (auto& [slot, record] : records_)
        if (record.has_twin)
            check_twin(slot, record);
}

void Admissions::remove_door(uint32_t slot, Record& record)
{
    if (std::exchange(record.has_door, false) && now_.lease)
        now_.lease->remove_door(slot, record.cookie);
}

void Admissions::retire(const Client& client, uint32_t slot)
{
    if (Record* record = find(client, slot))
        remove_door(slot, *record);
}

void Admissions::forget(const Client& client, uint32_t slot)
{
    Record* record = find(client, slot);
    if (record == nullptr)
        return;
    remove_door(slot, *record);
    record->account.counts = bulletin_.slots.at(slot).counts;
    ledger_.close(record->account);
    if (record->exposures != 0)
        check_holders_soon();
    records_.erase(slot);
    free_slots_.push_back(slot);
}

void Admissions::forget_all(const Client& client)
{
    for (auto entry = records_.begin(); entry != records_.end();)
        forget(client, (entry++)->first);
}

void Admissions::ask_again(uint32_t slot)
{
    preload::store(bulletin_.slots.at(slot).must_ask_again, true);
    std::atomic_ref(bulletin_.generation)++;
}

void Admissions::reconsider()
{
    for (auto& [slot, record] : records_) {
        std::string reason = judge(record);
        if (reason == record.account.reason)
            continue;
        if (reason.empty() || record.account.reason.empty())
            ask_again(slot);

        // XDP stops at once, whenever the program next makes a call.
        if (!reason.empty()) {
            remove_door(slot, record);
            record.account.reason = std::move(reason);
            announce(record);
        }
    }
}

void Admissions::check_holders_soon()
{
    check_interval_ = millisecond;
    next_check_ = std::min(next_check_, now() + check_interval_);
}

void Admissions::check_holders(const std::set<pid_t>& members)
{
    const auto is_in_doubt = [](const Record& record) {
        return record.exposures != record.cleared_exposures && record.refusal.empty();
    };
    std::set<ino_t> sockets;
    for (const auto& [slot, record] : records_)
        if (is_in_doubt(record))
            sockets.insert(record.inode);
    next_check_ = never;
    if (sockets.empty())
        return;

    const Nanos began = now();
    Holders holders = find_holders(sockets, program_start_);
    std::erase_if(holders.unreadable, [&](pid_t pid) { return !members.contains(pid); });
    for (auto& [slot, record] : records_) {
        if (!is_in_doubt(record))
            continue;
        std::set<pid_t> others = holders.by_socket[record.inode];
        others.insert(holders.unreadable.begin(), holders.unreadable.end());
        others.erase(record.client->pid);

        // A child that is about to exec or exit is not worth a note either.
        constexpr Nanos lasting = 64 * millisecond;
        if (others.empty()) {
            record.cleared_exposures = record.exposures;
            record.other_holder.clear();
        } else if (check_interval_ >= lasting) {
            record.other_holder = name_process(*others.begin());
        }
    }
    reconsider();

    // On a host with many processes, a look is slow.
    constexpr int least_rest = 10;
    check_interval_ = std::min(2 * check_interval_, second);
    next_check_ = now() + std::max(check_interval_, least_rest * (now() - began));
}

} // namespace wirelat
