// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/latency/breakdown.hpp"

#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

namespace wirelat {
namespace {

namespace fs = std::filesystem;

/// False at the end.
bool read_more(const Descriptor& pipe, std::string& text)
{
    std::array<char, 4096> piece{};
    const ssize_t size = read(pipe.get(), piece.data(), piece.size());
    text.append(piece.data(), std::max<ssize_t>(size, 0));
    return size > 0 || (size < 0 && errno == EINTR);
}

} // namespace

Breakdown::Breakdown(uint16_t port, std::string recording, const Cpus& cpus)
    : cpus_(cpus.others()), recording_(std::move(recording))
{
    if (std::error_code absent; fs::exists(fs::symlink_status(recording_, absent)))
        throw Error(EEXIST, "{}: it exists; remove it, or name another file",
                    printable(recording_));
    if (recording_.empty()) {
        folder_ = fs::temp_directory_path() / "wirelat-XXXXXX";
        check(mkdtemp(folder_.data()) == nullptr ? -1 : 0, "make a temporary folder");
        recording_ = folder_ + "/ping.db";
    }
    try {
        const std::string pid = std::to_string(getpid());
        recorder_ = start({"record", "--output=" + recording_, "--pid", pid, "--port",
                           std::to_string(port), "--netns", "/proc/" + pid + "/ns/net"},
                          STDERR_FILENO);
        for (std::string said; said.find("recording to") == std::string::npos;)
            if (!read_more(recorder_.output, said))
                throw Error(ECHILD, "--breakdown: {}", trim(said));
    } catch (const Error&) {
        clean_up();
        throw;
    }
}

Breakdown::~Breakdown()
{
    clean_up();
}

void Breakdown::clean_up() noexcept
{
    if (recorder_.pid > 0) {
        kill(recorder_.pid, SIGINT);
        while (waitpid(recorder_.pid, nullptr, 0) < 0 && errno == EINTR) {
        }
    }
    std::error_code ignored;
    if (!folder_.empty())
        fs::remove_all(folder_, ignored);
}

Breakdown::Child Breakdown::start(std::vector<std::string> words, int stream) const
{
    words.insert(words.begin(),
                 fs::read_symlink("/proc/self/exe").replace_filename("latency-breakdown"));
    check(access(words[0].c_str(), X_OK), "run " + printable(words[0]));
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "open a pipe");
    Child child{.output = Descriptor(ends[0])};
    const Descriptor input(ends[1]);
    child.pid = check(fork(), "start latency-breakdown");
    if (child.pid != 0)
        return child;

    // It ends when we say so or die, and not at Ctrl-C.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGINT);
    dup2(input.get(), stream);
    allow_cpus(cpus_);
    execv(arguments[0], arguments.data());
    _exit(1);
}

std::string Breakdown::finish(Child& child)
{
    std::string text;
    while (read_more(child.output, text)) {
    }
    while (waitpid(child.pid, nullptr, 0) < 0 && errno == EINTR) {
    }
    child.pid = 0;
    return text;
}

std::string Breakdown::report(bool json)
{
    kill(recorder_.pid, SIGINT);
    finish(recorder_);

    std::vector<std::string> words{"report", "--", recording_};
    if (json)
        words.insert(words.begin() + 1, "--json");
    Child reporter = start(words, STDOUT_FILENO);
    return finish(reporter);
}

} // namespace wirelat
