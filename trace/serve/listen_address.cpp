// SPDX-License-Identifier: MIT
#include "trace/serve/listen_address.hpp"

#include "user/measure/units.hpp"
#include "user/system/address.hpp"
#include "user/system/error.hpp"
#include "user/system/text.hpp"

namespace wirelat {

std::string parse_listen_address(std::string_view text)
{
    text = trim(text);
    const size_t colon = text.rfind(':');
    const bool has_address = colon != std::string_view::npos;
    const std::string host = has_address ? lower_case(text.substr(0, colon)) : "localhost";
    if (host.empty() || (host.find(':') != std::string::npos && !host.ends_with(']')))
        throw Error(EINVAL, "give ADDRESS:PORT, as in 127.0.0.1:9747, 0.0.0.0:9747 or [::]:9747");
    return to_text(parse_address(host == "localhost" ? "127.0.0.1" : host),
                   parse_count(text.substr(colon + 1), 1, UINT16_MAX));
}

} // namespace wirelat
