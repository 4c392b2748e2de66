// SPDX-License-Identifier: MIT
#include "user/preload/keeper_link.hpp"

#include "user/preload/kinds.hpp"
#include "user/system/socket_options.hpp"

namespace wirelat::preload {

KeeperLink::KeeperLink(const std::string& whereabouts)
{
    char* rest = nullptr;
    const long pid = std::strtol(whereabouts.c_str(), &rest, 10);
    const KeeperAddress address(*rest == ':' ? std::strtoul(rest + 1, &rest, 10) : 0);

    // Longer than the keeper waits for a link that a driver is renegotiating.
    const timeval patience{.tv_sec = 15};
    connection_ = hide(Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)));
    setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

    // Anyone can take the address once the keeper has gone.
    if (*rest == ':' && TEMP_FAILURE_RETRY(connect(fd(), address.get(), address.size)) == 0 &&
        get_option<ucred>(fd(), SOL_SOCKET, SO_PEERCRED).pid == pid)
        tell({.ask = Ask::hello}, rest + 1);
    else
        close();
}

void KeeperLink::tell(const Request& request, std::string_view tail, int carried)
{
    if (connection_ && !send_message(fd(), bytes_of(request), tail, carried, 0))
        close();
}

void KeeperLink::hint(const Request& request) const
{
    send_message(fd(), bytes_of(request), {}, -1, MSG_DONTWAIT);
}

KeeperLink::Answer KeeperLink::ask(Request request, std::string_view tail, int carried)
{
    request.wants_reply = true;
    tell(request, tail, carried);

    Answer answer;
    if (receive_message(fd(), bytes_of<Reply>(answer), {}, answer.carried) >= 0)
        return answer;
    close();
    return {};
}

} // namespace wirelat::preload
