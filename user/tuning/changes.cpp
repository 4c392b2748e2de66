// SPDX-License-Identifier: MIT
#include "user/tuning/changes.hpp"

#include "user/tuning/settings.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

namespace wirelat {
namespace {

void undo(Journal& journal) noexcept
{
    try {
        for (const std::string& failure : journal.undo().failures)
            std::fprintf(stderr, "a setting was not restored: %s\n", failure.c_str());
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "the settings were not restored: %s\n", failure.what());
    }
}

} // namespace

Changes::Changes(Interface interface) : journal_(std::move(interface), Journal::of_a_run)
{
    if (Journal left(journal_.interface(), Journal::of_a_run); left.take_over()) {
        fmt::print(stderr, "{}: restoring the settings that a killed run left\n",
                   left.interface().label);
        undo(left);
    }
}

Changes::~Changes()
{
    undo(journal_);
    lifeline_ = Descriptor();
    while (guardian_ > 0 && waitpid(guardian_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void Changes::set(const std::string& name, const std::string& value)
{
    if (guardian_ == 0 && read_setting(interface(), name).value_or(value) != value)
        start_guardian();
    journal_.set(name, value);
}

bool Changes::try_set(const std::string& name, const std::string& value)
{
    try {
        set(name, value);
        return true;
    } catch (const Error&) {
        return false;
    }
}

void Changes::start_guardian()
{
    journal_.hold();
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "open a pipe");
    const Descriptor watched(ends[0]);
    lifeline_ = Descriptor(ends[1]);
    guardian_ = check(fork(), "start the process that restores settings");
    if (guardian_ != 0)
        return;

    // What ends us by terminal, process group or name must spare it.
    setsid();
    prctl(PR_SET_NAME, "wirelat-undo");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
        std::signal(signal, SIG_IGN);

    // Any other descriptor could keep an XDP program or a queue from going when we die.
    dup2(watched.get(), STDIN_FILENO);
    close_range(STDERR_FILENO + 1, journal_.fd() - 1, 0);
    close_range(journal_.fd() + 1, UINT32_MAX, 0);

    char nothing = 0;
    if (read(STDIN_FILENO, &nothing, 1) <= 0)
        undo(journal_);
    _exit(0);
}

} // namespace wirelat
