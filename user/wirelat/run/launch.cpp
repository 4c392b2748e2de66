// SPDX-License-Identifier: MIT
#include "user/wirelat/run/launch.hpp"

#include "user/system/process.hpp"
#include "user/system/text.hpp"
#include "user/wirelat/run/keeper.hpp"

#include <fmt/ranges.h>
#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <charconv>
#include <filesystem>

namespace wirelat {
namespace {

struct User {
    std::string name;
    std::string home;
    uid_t uid;
    gid_t gid;
};

/// The keeper's first and only word to the launcher. Without an id, its tail is the reason.
struct Started {
    pid_t pid = 0;
    uint32_t ifindex = 0;
};

std::string only_interface()
{
    std::vector<Interface> found = list_interfaces();
    std::erase_if(found, [](const Interface& interface) {
        const auto is_routable = [](const Address& address) {
            return is_ipv4(address) || !IN6_IS_ADDR_LINKLOCAL(&address);
        };
        return !interface.ethernet || !interface.up ||
               std::ranges::none_of(list_addresses(interface).own, is_routable);
    });
    if (found.size() == 1)
        return found[0].name;
    if (found.empty())
        throw Error(ENODEV, "no Ethernet interface is up and has an address; see `ip address`");

    std::vector<std::string> labels(found.size());
    std::ranges::transform(found, labels.begin(), &Interface::label);
    throw Error(EINVAL, "there are several interfaces; name one with -i: {}",
                fmt::join(labels, ", "));
}

std::string find_library()
{
    namespace fs = std::filesystem;
    const std::string path = (fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
                              "lib/wirelat/libwirelat-preload.so");
    if (path.find_first_of(" :$") != std::string::npos)
        throw Error(EINVAL,
                    "LD_PRELOAD cannot name {}; install wirelat where the path has no space, colon "
                    "or dollar sign",
                    printable(path));
    return path;
}

User find_user(const std::string& text)
{
    const std::string name(trim(text));
    uid_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    const passwd* entry = getpwnam(name.c_str());
    if (entry == nullptr && error == std::errc{} && *end == '\0')
        entry = getpwuid(number);
    if (entry == nullptr)
        throw Error(EINVAL, "there is no user '{}'; `getent passwd` lists them", printable(text));
    return {entry->pw_name, entry->pw_dir, entry->pw_uid, entry->pw_gid};
}

void become(const User& user)
{
    const std::string action = "become " + printable(user.name);
    check(initgroups(user.name.c_str(), user.gid), action);
    check(setresgid(user.gid, user.gid, user.gid), action);
    check(setresuid(user.uid, user.uid, user.uid), action);
    setenv("HOME", user.home.c_str(), 1);
    setenv("USER", user.name.c_str(), 1);
    setenv("LOGNAME", user.name.c_str(), 1);
}

std::string make_secret()
{
    std::array<uint8_t, 16> bytes{};
    check(getrandom(bytes.data(), bytes.size(), 0), "get random bytes");
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// Holds nothing open that the program's caller may wait to see closed, but standard error.
Descriptor detach(const Descriptor& launcher)
{
    constexpr int first_free = STDERR_FILENO + 1;
    dup2(launcher.get(), first_free);
    closefrom(first_free + 1);
    const int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0)
        _exit(1);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(nothing, STDERR_FILENO);

    // Each process of the program takes two descriptors.
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    signal(SIGPIPE, SIG_IGN);
    catch_stop_signals();
    return Descriptor(first_free);
}

void keep(const RunOptions& options, pid_t program, const std::string& secret, Descriptor launcher)
{
    Started started;
    try {
        Keeper keeper(options, program, secret);
        started = {getpid(), keeper.ifindex()};
        preload::send_message(launcher.get(), preload::bytes_of(started), {}, -1, 0);

        // The launcher's end closes as the program starts. A word from it means that it did not.
        char word = 0;
        if (TEMP_FAILURE_RETRY(read(launcher.get(), &word, 1)) == 0)
            keeper.run();
    } catch (const std::exception& error) {
        if (started.pid == 0)
            preload::send_message(launcher.get(), preload::bytes_of(started), error.what(), -1, 0);
        else
            std::fprintf(stderr, "wirelat run: %s\n", error.what());
    }
}

/// Returns the line to the keeper, which is no child of ours, or the program would wait for it.
Descriptor start_keeper(const RunOptions& options, const std::string& secret, Started& started)
{
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "start the keeper");
    Descriptor ours(ends[0]);
    Descriptor theirs(ends[1]);

    const pid_t program = getpid();
    const pid_t middle = check(fork(), "start the keeper");
    if (middle == 0) {
        ours = {};
        if (setsid() >= 0 && fork() == 0)
            keep(options, program, secret, detach(theirs));
        _exit(0);
    }
    theirs = {};
    waitpid(middle, nullptr, 0);

    std::array<char, preload::longest_tail> reason{};
    Descriptor none;
    const ssize_t size =
        preload::receive_message(ours.get(), preload::bytes_of(started), reason, none);
    check(size, "start the keeper");
    if (started.pid == 0)
        throw Error(EINVAL, "{}", std::string_view(reason.data(), size));
    return ours;
}

[[noreturn]] void become_program(RunOptions& options, const std::string& library)
{
    if (access(library.c_str(), R_OK) != 0)
        throw Error(errno, "cannot read {}: {}; install wirelat where the program's user can",
                    printable(library), error_text(errno));
    const char* others = getenv("LD_PRELOAD");
    setenv("LD_PRELOAD", (others == nullptr ? library : others + (":" + library)).c_str(), 1);

    std::vector<char*> words(options.command.size() + 1);
    std::ranges::transform(options.command, words.begin(),
                           [](std::string& word) { return word.data(); });
    execvp(words[0], words.data());
    throw Error(errno, "cannot run {}: {}", printable(words[0]), error_text(errno));
}

} // namespace

void launch(RunOptions options)
{
    if (options.interface.empty())
        options.interface = only_interface();
    const std::string library = find_library();
    const auto user = options.user.empty() ? std::nullopt : std::optional(find_user(options.user));

    const std::string secret = make_secret();
    Started started;
    const Descriptor keeper = start_keeper(options, secret, started);
    try {
        setenv(preload::keeper_variable,
               fmt::format("{}:{}:{}", started.pid, started.ifindex, secret).c_str(), 1);
        if (user)
            become(*user);
        become_program(options, library);
    } catch (const Error& error) {
        // The keeper closes its end when it has let go of the NIC.
        char word = 0;
        if (write(keeper.get(), &word, 1) == 1)
            TEMP_FAILURE_RETRY(read(keeper.get(), &word, 1));
        std::fprintf(stderr, "wirelat: %s\n", error.what());

        // As a shell would.
        constexpr int not_found = 127;
        constexpr int cannot_run = 126;
        std::exit(error.code() == ENOENT ? not_found : cannot_run);
    }
}

} // namespace wirelat
