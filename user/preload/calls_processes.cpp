// SPDX-License-Identifier: MIT
// The library's start and end, and libc's calls that make a process or replace its program.
#include "user/preload/fork.hpp"
#include "user/preload/real.hpp"

#include <spawn.h>

#include <cstdarg>

namespace wirelat::preload {
namespace {

class Spawning {
public:
    Spawning()
    {
        if (is_active_) {
            const Locked lock;
            stack->begin_spawn();
        }
    }

    Spawning(const Spawning&) = delete;

    ~Spawning()
    {
        if (is_active_) {
            const Locked lock;
            stack->end_spawn();
        }
    }

private:
    bool is_active_ = is_active();
};

template <typename Spawn>
int spawn_process(pid_t* pid, Spawn spawn)
{
    const Spawning spawning;
    pid_t child = 0;
    const int code = spawn(&child);
    if (code == 0 && pid != nullptr)
        *pid = child;
    if (code == 0 && is_active()) {
        const Locked lock;
        stack->adopt(child);
    }
    return code;
}

/// Calls `exec` with the words of execl() and its like, and leaves `rest` after their null.
template <typename Exec>
int with_words(const char* first, va_list& rest, Exec exec)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char* word = first; word != nullptr; word = va_arg(counted, const char*))
        count++;
    va_end(counted);

    // A child of a threaded program may not call malloc().
    auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
    words[0] = const_cast<char*>(first);
    for (size_t index = 1; index < count; index++)
        words[index] = va_arg(rest, char*);
    return exec(words);
}

/// Held from the first fork handler to the second.
constinit thread_local Locked* fork_lock = nullptr;

void before_fork()
{
    if (is_active()) {
        fork_lock = new Locked;
        stack->before_fork();
    }
}

template <void (Stack::*finish)()>
void after_fork()
{
    if (fork_lock != nullptr) {
        // If the fork failed, its errno must survive.
        const int saved_errno = errno;
        (stack->*finish)();
        delete std::exchange(fork_lock, nullptr);
        errno = saved_errno;
    }
}

[[gnu::constructor]] void start()
{
    const char* whereabouts = secure_getenv(keeper_variable);
    if (whereabouts == nullptr)
        return;
    const Locked lock;
    stack = new Stack(whereabouts);
    pthread_atfork(before_fork, after_fork<&Stack::after_fork_in_parent>,
                   after_fork<&Stack::after_fork_in_child>);
}

[[gnu::destructor]] void leave()
{
    if (is_active()) {
        const Locked lock;
        stack->leave();
    }
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat::preload;

// Its child would change our tables, in memory that is still the parent's.
INTERPOSED pid_t vfork() noexcept
{
    return fork();
}

INTERPOSED pid_t _Fork() noexcept
{
    return fork_with(REAL(_Fork));
}

INTERPOSED int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const* words,
                           char* const* environment)
{
    return spawn_process(pid, [&](pid_t* child) {
        return REAL(posix_spawn)(child, path, actions, attributes, words, environment);
    });
}

INTERPOSED int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const* words,
                            char* const* environment)
{
    return spawn_process(pid, [&](pid_t* child) {
        return REAL(posix_spawnp)(child, name, actions, attributes, words, environment);
    });
}

INTERPOSED int system(const char* command)
{
    const Spawning spawning;
    return REAL(system)(command);
}

INTERPOSED FILE* popen(const char* command, const char* mode)
{
    const Spawning spawning;
    return REAL(popen)(command, mode);
}

INTERPOSED int execve(const char* path, char* const* words, char* const* environment) noexcept
{
    const Spawning spawning;
    return REAL(execve)(path, words, environment);
}

INTERPOSED int execvpe(const char* name, char* const* words, char* const* environment) noexcept
{
    const Spawning spawning;
    return REAL(execvpe)(name, words, environment);
}

INTERPOSED int fexecve(int fd, char* const* words, char* const* environment) noexcept
{
    const Spawning spawning;
    return REAL(fexecve)(fd, words, environment);
}

INTERPOSED int execveat(int folder, const char* path, char* const* words, char* const* environment,
                        int flags) noexcept
{
    const Spawning spawning;
    return REAL(execveat)(folder, path, words, environment, flags);
}

INTERPOSED int execv(const char* path, char* const* words) noexcept
{
    return execve(path, words, environ);
}

INTERPOSED int execvp(const char* name, char* const* words) noexcept
{
    return execvpe(name, words, environ);
}

INTERPOSED int execl(const char* path, const char* first, ...) noexcept
{
    va_list rest;
    va_start(rest, first);
    const int result = with_words(first, rest, [&](char** words) { return execv(path, words); });
    va_end(rest);
    return result;
}

INTERPOSED int execlp(const char* name, const char* first, ...) noexcept
{
    va_list rest;
    va_start(rest, first);
    const int result = with_words(first, rest, [&](char** words) { return execvp(name, words); });
    va_end(rest);
    return result;
}

INTERPOSED int execle(const char* path, const char* first, ...) noexcept
{
    va_list rest;
    va_start(rest, first);
    const int result = with_words(
        first, rest, [&](char** words) { return execve(path, words, va_arg(rest, char**)); });
    va_end(rest);
    return result;
}

INTERPOSED void _exit(int status)
{
    leave();
    REAL(_exit)(status);
    __builtin_unreachable();
}
