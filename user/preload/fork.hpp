// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/stack.hpp"

namespace wirelat::preload {

/// For a `call` that forks, and runs no fork handlers.
template <typename Call>
auto fork_with(Call call)
{
    if (!is_active())
        return call();

    decltype(call()) child = -1;
    int code = 0;
    {
        const Locked lock;
        stack->before_fork();
        child = call();
        code = errno;
        if (child == 0)
            stack->after_fork_in_child();
        else
            stack->after_fork_in_parent();
    }
    errno = child < 0 ? code : errno;
    return child;
}

} // namespace wirelat::preload
