// SPDX-License-Identifier: MIT
#include "user/tuning/changes.hpp"

#include "user/system/clock.hpp"
#include "user/system/process.hpp"
#include "user/tuning/nic_settings.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <ranges>
#include <sstream>

namespace wirelat {
namespace {

// Like the settings, it does not outlast a reboot.
constexpr const char* journal_folder = "/run/wirelat";

using Entry = std::pair<std::string, std::string>;

/// One "NAME\tOLD VALUE" a line, oldest first.
std::vector<Entry> read_journal(int journal)
{
    std::string text(check(lseek(journal, 0, SEEK_END), "read the journal"), '\0');
    check(pread(journal, text.data(), text.size(), 0), "read the journal");

    std::vector<Entry> entries;
    std::istringstream lines(text);
    for (Entry entry; std::getline(lines, entry.first, '\t') && std::getline(lines, entry.second);)
        entries.push_back(entry);
    return entries;
}

bool try_lock(const Descriptor& journal)
{
    return flock(journal.get(), LOCK_EX | LOCK_NB) == 0;
}

bool is_linked(int journal)
{
    struct stat status = {};
    return fstat(journal, &status) == 0 && status.st_nlink != 0;
}

} // namespace

// Namespace ids and interface numbers are reused, so the name has the MAC address too.
Changes::Changes(Interface interface)
    : interface_(std::move(interface)),
      path_(fmt::format("{}/{}-{}-{:02x}.undo", journal_folder,
                        namespace_id("/proc/thread-self/ns/net"), interface_.index,
                        fmt::join(interface_.mac, "")))
{
    const Descriptor left(open(path_.c_str(), O_RDWR | O_CLOEXEC));
    if (left && try_lock(left) && is_linked(left.get())) {
        fmt::print(stderr, "{}: restoring the settings that a killed run left\n", interface_.label);
        undo(left.get());
    }
}

Changes::~Changes()
{
    if (journal_)
        undo(journal_.get());
    lifeline_ = Descriptor();
    while (guardian_ > 0 && waitpid(guardian_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void Changes::set(const std::string& name, const std::string& value)
{
    const auto old = read_setting(interface_, name);
    if (!old)
        throw Error(EOPNOTSUPP, "{}: it has no setting {}; leave that option out", interface_.label,
                    name);
    if (old == value)
        return;

    if (!journal_)
        open_journal();
    const std::string line = name + '\t' + *old + '\n';
    check(write(journal_.get(), line.data(), line.size()), "save a setting in " + path_);

    write_setting(interface_, name, value);
    if (const auto taken = read_setting(interface_, name); taken != value) {
        write_setting(interface_, name, *old);
        throw Error(EINVAL, "{}: its driver turns {} {} into {}; give a value that it takes",
                    interface_.label, name, value, taken.value_or("nothing"));
    }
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

void Changes::open_journal()
{
    mkdir(journal_folder, 0755);

    // The last run's guardian may still be at work, and removes the file when it is done.
    Descriptor journal;
    const auto take = [&] {
        journal = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
        if (!journal)
            throw Error(errno, "cannot save the old settings in {}: {}; run as root",
                        journal_folder, error_text(errno));
        return try_lock(journal) && is_linked(journal.get());
    };
    if (!wait_until(second, take))
        throw Error(EBUSY, "{}: another run is changing its settings; wait for that to end",
                    interface_.label);
    journal_ = std::move(journal);
    start_guardian();
}

void Changes::start_guardian()
{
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
    dup2(journal_.get(), STDOUT_FILENO);
    close_range(STDERR_FILENO + 1, UINT32_MAX, 0);

    char nothing = 0;
    if (read(STDIN_FILENO, &nothing, 1) <= 0)
        undo(STDOUT_FILENO);
    _exit(0);
}

void Changes::undo(int journal) const noexcept
{
    const auto attempt = [](const auto& step) {
        try {
            step();
        } catch (const std::exception& failure) {
            std::fprintf(stderr, "a setting was not restored: %s\n", failure.what());
        }
    };
    attempt([&] {
        const std::vector<Entry> entries = read_journal(journal);
        if (entries.empty())
            return;
        const Interface interface = find_interface(interface_.index); // It may have a new name.
        for (const Entry& entry : std::views::reverse(entries))
            attempt([&] {
                if (read_setting(interface, entry.first) != entry.second)
                    write_setting(interface, entry.first, entry.second);
            });
    });

    // The guardian comes here too, and must find nothing left to do.
    if (ftruncate(journal, 0) == 0 && is_linked(journal))
        unlink(path_.c_str());
}

} // namespace wirelat
