// SPDX-License-Identifier: MIT
#include "user/tuning/journal.hpp"

#include "user/system/clock.hpp"
#include "user/system/process.hpp"
#include "user/tuning/settings.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>

namespace wirelat {
namespace {

constexpr const char* folder = "/run/wirelat";
constexpr std::string_view first_line = "wirelat-journal\t1\n";

// Namespace ids and interface numbers are reused. A bond changes a NIC's MAC address, but not its
// slot.
std::string owner_of(const Interface& interface)
{
    if (interface.index == 0)
        return "host";
    std::string device = query_nic(interface).bus;
    std::ranges::replace(device, '/', '_');
    return fmt::format("{}-{}-{}", namespace_id("/proc/thread-self/ns/net"), interface.index,
                       device.empty() ? fmt::format("{:02x}", fmt::join(interface.mac, ""))
                                      : device);
}

size_t size_of(std::span<const Journal::Entry> entries)
{
    size_t size = first_line.size();
    for (const auto& [name, value] : entries)
        size += name.size() + value.size() + 2;
    return size;
}

bool is_linked(const Descriptor& file)
{
    struct stat status = {};
    return fstat(file.get(), &status) == 0 && status.st_nlink != 0;
}

} // namespace

Journal::Journal(Interface interface, std::string_view purpose)
    : interface_(std::move(interface)),
      path_(fmt::format("{}/{}.{}", folder, owner_of(interface_), purpose))
{
}

// Whoever held it last may have removed it while we waited.
bool Journal::lock(int flags)
{
    Descriptor file(open(path_.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600));
    if (!file && (flags & O_CREAT) != 0)
        throw Error(errno, "cannot save the old settings in {}: {}; run as root", folder,
                    error_text(errno));
    if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0 || !is_linked(file))
        return false;
    file_ = std::move(file);
    return true;
}

bool Journal::take_over()
{
    return lock(0);
}

void Journal::hold()
{
    if (file_)
        return;
    mkdir(folder, 0755);
    if (!wait_until(second, [&] { return lock(O_CREAT); }))
        throw Error(EBUSY, "{}: another run is changing its settings; wait for that to end",
                    interface_.index != 0 ? interface_.label : "the host");

    // A line that a crash cut short stands for no change, and must not swallow the next.
    const std::vector<Entry> whole = entries();
    check(ftruncate(fd(), whole.empty() ? 0 : static_cast<off_t>(size_of(whole))),
          "write " + path_);
}

std::vector<Journal::Entry> Journal::entries() const
{
    std::string text(file_ ? check(lseek(fd(), 0, SEEK_END), "read " + path_) : 0, '\0');
    if (file_)
        check(pread(fd(), text.data(), text.size(), 0), "read " + path_);
    return parse(text, path_);
}

std::vector<Journal::Entry> Journal::parse(std::string_view text, const std::string& path)
{
    std::vector<Entry> entries;
    text = text.substr(0, text.rfind('\n') + 1);
    if (text.empty())
        return entries;
    if (!text.starts_with(first_line))
        throw Error(EPROTO, "{} is from another version of wirelat; undo with that one", path);

    std::istringstream lines{std::string(text.substr(first_line.size()))};
    for (std::string line; std::getline(lines, line);) {
        const size_t tab = line.find('\t');
        if (tab == std::string::npos)
            throw Error(EBADMSG, "{}: line {} is not a name, a tab and a value; mend or remove it",
                        path, entries.size() + 2);
        entries.emplace_back(line.substr(0, tab), line.substr(tab + 1));
    }
    return entries;
}

void Journal::append(const Entry& entry)
{
    const bool is_empty = lseek(fd(), 0, SEEK_END) == 0;
    const std::string line =
        fmt::format("{}{}\t{}\n", is_empty ? first_line : "", entry.first, entry.second);
    if (std::cmp_less(check(write(fd(), line.data(), line.size()), "write " + path_), line.size()))
        throw Error(ENOSPC, "cannot write {}: /run is full; free some of it", path_);
}

void Journal::remove_if_empty() noexcept
{
    if (file_ && lseek(fd(), 0, SEEK_END) == 0)
        unlink(path_.c_str());
}

void Journal::save(const Entry& entry)
{
    hold();
    append(entry);
}

void Journal::set(const std::string& name, const std::string& value)
{
    const auto old = read_setting(interface_, name);
    if (!old)
        throw Error(EOPNOTSUPP, "{}there is no setting {}; leave that option out",
                    prefix_for(interface_), name);
    if (old == value)
        return;

    save({name, *old});
    write_setting(interface_, name, value);
    if (const auto taken = read_setting(interface_, name); taken != value) {
        write_setting(interface_, name, *old);
        throw Error(EINVAL, "{}the kernel turns {} {} into {}; give a value that it takes",
                    prefix_for(interface_), name, value, taken.value_or("nothing"));
    }
}

void Journal::restore(const Entry& entry, Outcome& outcome) const
{
    const auto& [name, old] = entry;
    const auto current = read_setting(interface_, name);
    if (current == old || (!current && name.starts_with("/proc/irq/")))
        return; // An interrupt goes with its device.
    if (!current)
        throw Error(EIO, "{}{} cannot be read from here now", prefix_for(interface_), name);
    write_setting(interface_, name, old);
    if (const auto taken = read_setting(interface_, name); taken != old)
        throw Error(EINVAL, "{}{} is {} and not {}", prefix_for(interface_), name,
                    taken.value_or("gone"), old);
    outcome.restored.push_back(entry);
}

Journal::Outcome Journal::undo(size_t kept)
{
    Outcome outcome;
    if (!file_ || !is_linked(file_))
        return outcome;
    bool is_gone = interface_.index != 0;
    for (const Interface& interface : list_interfaces()) {
        if (interface.index == interface_.index) {
            interface_ = interface; // It may have a new name.
            is_gone = false;
        }
    }

    // Restoring twice does no harm, so the file is cut only when all has been tried.
    const std::vector<Entry> all = entries();
    std::vector<Entry> failed;
    std::map<std::string, std::string> failures;
    for (size_t index = all.size(); !is_gone && index-- > kept;) {
        // An older value of a setting outranks a later one.
        const std::string& name = all[index].first;
        std::erase_if(failed, [&](const Entry& entry) { return entry.first == name; });
        failures.erase(name);
        try {
            restore(all[index], outcome);
        } catch (const Error& error) {
            failures[name] = error.what();
            failed.insert(failed.begin(), all[index]);
        }
    }
    for (const auto& [name, failure] : failures)
        outcome.failures.push_back(failure);

    if (kept == 0 && failed.empty()) {
        unlink(path_.c_str());
        file_ = Descriptor();
        return outcome;
    }
    check(ftruncate(fd(), static_cast<off_t>(size_of(std::span(all).first(kept)))),
          "write " + path_);
    for (const Entry& entry : failed)
        append(entry);
    return outcome;
}

} // namespace wirelat
