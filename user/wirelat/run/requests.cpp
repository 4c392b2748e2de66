// SPDX-License-Identifier: MIT
// The keeper's answers to the preload library.
#include "user/wirelat/run/keeper.hpp"

#include "user/system/text.hpp"

namespace wirelat {

using preload::Ask;
using preload::Ruling;

Keeper::Answer Keeper::answer(Client& client, const preload::Request& request,
                              std::string_view tail, Descriptor carried)
{
    Answer given;
    switch (request.ask) {
    case Ask::hello:
        break;
    case Ask::adopt:
        // The first is the client itself.
        client.pid = client.pid == 0 ? static_cast<pid_t>(request.number) : client.pid;
        has_heard_program_ = has_heard_program_ || client.pid == program_;
        adopt(static_cast<pid_t>(request.number));
        break;
    case Ask::bulletin:
        given.carried = duplicate(bulletin_file_.get());
        break;
    case Ask::examine:
        return examine(client, request, tail, carried.get());
    case Ask::remark:
        admissions_.remark(client, request.slot, tail);
        break;
    case Ask::retire:
        admissions_.retire(client, request.slot);
        break;
    case Ask::forget:
        admissions_.forget(client, request.slot);
        break;
    case Ask::hand_back:
        given.is_done = admissions_.hand_back(
            client, request.slot, {reinterpret_cast<const uint8_t*>(tail.data()), tail.size()});
        break;
    case Ask::leave:
        client.is_leaving = client.has_left = true;
        break;
    default:
        if (now_.tenant == &client)
            given.carried = answer_tenant(request, tail, std::move(carried));
    }
    return given;
}

Keeper::Answer Keeper::examine(const Client& client, const preload::Request& request,
                               std::string_view refusal, int socket)
{
    Answer given{admissions_.examine(client, request, refusal, socket)};
    if (given.ruling != Ruling::lease)
        return given;

    try {
        now_.tenant = &client;
        const Lease& lease = now_.lease.emplace(site_);
        given.layout = lease.layout();
        given.carried = lease.frames();
        return given;
    } catch (const Error& error) {
        end_lease(error.what());
        preload::Request again = request;
        again.slot = given.slot;
        return {admissions_.examine(client, again, refusal, socket)};
    }
}

Descriptor Keeper::answer_tenant(const preload::Request& request, std::string_view tail,
                                 Descriptor carried)
{
    if (!now_.lease)
        return {};
    Lease& lease = *now_.lease;
    try {
        if (request.ask == Ask::release) {
            end_lease(printable(tail));
        } else if (lease.is_claimed()) {
            if (request.ask == Ask::route)
                paths_.add(request.route, lease.epoch());
        } else if (request.ask == Ask::xdp_socket) {
            return lease.take_socket();
        } else if (request.ask == Ask::queue_socket) {
            lease.add_queue_socket(std::move(carried));
        } else if (request.ask == Ask::claim) {
            now_.mode = mode_name(request.number != 0 ? WIRELAT_MODE_ZERO_COPY : WIRELAT_MODE_COPY);
            return lease.claim();
        }
    } catch (const Error& error) {
        end_lease(error.what());
    }
    return {};
}

void Keeper::end_lease(std::string_view failure)
{
    now_.lease.reset();
    now_.tenant = nullptr;
    if (!failure.empty())
        now_.lease_failure = failure;
    admissions_.reconsider();
}

} // namespace wirelat
