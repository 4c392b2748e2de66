// SPDX-License-Identifier: MIT
#include "trace/collect/probes.hpp"

#include "trace/store/gaps.hpp"
#include "user/system/libbpf_log.hpp"
#include "user/system/process.hpp"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <probes.skel.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include <atomic>

namespace wirelat {
namespace {

struct Call {
    long number;
    wl_call meaning;
};

constexpr auto calls = std::to_array<Call>({
    {SYS_socket, WL_CALL_SOCKET},
    {SYS_write, WL_CALL_SEND},
    {SYS_writev, WL_CALL_SEND},
    {SYS_sendto, WL_CALL_SEND},
    {SYS_sendmsg, WL_CALL_SEND},
    {SYS_sendmmsg, WL_CALL_SEND},
    {SYS_read, WL_CALL_READ},
    {SYS_readv, WL_CALL_READV},
    {SYS_recvfrom, WL_CALL_RECVFROM},
    {SYS_recvmsg, WL_CALL_RECVMSG},
    {SYS_recvmmsg, WL_CALL_RECVMMSG},
    {SYS_ppoll, WL_CALL_WAIT},
    {SYS_pselect6, WL_CALL_WAIT},
    {SYS_epoll_pwait, WL_CALL_WAIT},
    {SYS_epoll_pwait2, WL_CALL_WAIT},
#ifdef SYS_poll // Newer architectures have only the forms above.
    {SYS_poll, WL_CALL_WAIT},
    {SYS_select, WL_CALL_WAIT},
    {SYS_epoll_wait, WL_CALL_WAIT},
#endif
});

void require_support()
{
    if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        throw Error(EPERM, "no privilege to load BPF probes; run as root");
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        throw Error(ENOENT, "/sys/kernel/btf/vmlinux is missing; mount /sys, or boot a kernel with "
                            "CONFIG_DEBUG_INFO_BTF");
}

[[noreturn]] void fail_to(std::string_view action)
{
    throw Error(errno,
                "cannot {}: {}; it takes Linux 6.1 or later with BPF tracing allowed, and "
                "WIRELAT_DEBUG=1 shows the kernel's reasons",
                action, error_text(errno));
}

uint64_t read_counter(__u64& counter)
{
    return std::atomic_ref(counter).load(std::memory_order_relaxed);
}

} // namespace

struct Probes::Handles {
    LibbpfLog log;
    Owned<probes_bpf, probes_bpf__destroy> skeleton;
    Owned<ring_buffer, ring_buffer__free> events;
    Descriptor wakeups;
    std::vector<Owned<bpf_link, bpf_link__destroy>> links;
};

Probes::Probes(const Scope& scope) : handles_(std::make_unique<Handles>())
{
    require_support();
    auto& skeleton = handles_->skeleton;
    skeleton.reset(probes_bpf__open());
    if (!skeleton)
        fail_to("open the probes");

    wl_probe_config& config = skeleton->rodata->config;
    config.scope = scope.get();
    config.pid_namespace = namespace_id("/proc/self/ns/pid");
    for (const Call& call : calls)
        config.calls[call.number] = call.meaning;
    if (probes_bpf__load(skeleton.get()) != 0)
        fail_to("load the probes");

    const uint32_t only_entry = 0;
    if (const int cgroup = scope.cgroup_fd(); cgroup >= 0)
        check(bpf_map_update_elem(bpf_map__fd(skeleton->maps.scope_cgroup), &only_entry, &cgroup,
                                  BPF_ANY),
              "filter by cgroup");

    const auto take = [](void* self, void* data, size_t) noexcept {
        auto& probes = *static_cast<Probes*>(self);
        const auto& event = *static_cast<const wl_event*>(data);
        if (event.kind == WL_EVENT_HELLO)
            probes.greeted.push_back(event.pid);
        else
            probes.backlog.events.push_back(event);
        return probes.backlog.is_full() ? -ENOBUFS : 0;
    };
    const int ring = bpf_map__fd(skeleton->maps.events);
    handles_->events.reset(ring_buffer__new(ring, take, this, nullptr));
    if (!handles_->events)
        fail_to("map the probes' buffer");

    // By edge, or the events that asked for no wake-up would end every sleep at once.
    constexpr std::string_view action = "watch the probes' buffer";
    handles_->wakeups = Descriptor(check(epoll_create1(EPOLL_CLOEXEC), action));
    epoll_event interest{.events = EPOLLIN | EPOLLET};
    check(epoll_ctl(handles_->wakeups.get(), EPOLL_CTL_ADD, ring, &interest), action);
    attach();
}

Probes::~Probes() = default;

void Probes::attach()
{
    const auto& programs = handles_->skeleton->progs;
    const auto attach_one = [&](bpf_program* program) {
        return handles_->links.emplace_back(bpf_program__attach(program)) != nullptr;
    };

    // Whatever ends a state comes before what begins it, and both before what relies on it.
    traces_driver_ = attach_one(programs.driver_doorbell);
    if (!traces_driver_ && errno != ENOENT)
        fail_to("attach to the driver's tracepoints");
    if (traces_driver_)
        for (bpf_program* program :
             {programs.driver_tx_frame, programs.driver_rx_frame, programs.driver_rx_irq})
            if (!attach_one(program))
                fail_to("attach to the driver's tracepoints");

    for (bpf_program* program :
         {programs.poll_end, programs.irq_exit, programs.irq_enter, programs.softirq_leave,
          programs.softirq_enter, programs.softirq_raised, programs.xmit_exit, programs.xmit_enter,
          programs.stack_receive, programs.xdp_receive, programs.thread_waking, programs.call_exit,
          programs.call_enter, programs.device_queue})
        if (!attach_one(program))
            fail_to(fmt::format("attach to {}", bpf_program__section_name(program)));
}

void Probes::detach()
{
    while (!handles_->links.empty())
        handles_->links.pop_back();
}

void Probes::wait(Nanos longest) const
{
    epoll_event ready{};
    epoll_wait(handles_->wakeups.get(), &ready, 1, static_cast<int>(longest / millisecond));
}

bool Probes::drain()
{
    return !backlog.is_full() && ring_buffer__consume(handles_->events.get()) >= 0;
}

Counters Probes::counters() const
{
    auto& globals = *handles_->skeleton->bss;
    return {{gap::lost_events.name, read_counter(globals.lost_events)},
            {gap::fragmented.name, read_counter(globals.skipped[WL_SKIP_FRAGMENTED])},
            {gap::coalesced.name, read_counter(globals.skipped[WL_SKIP_COALESCED])},
            {gap::unreadable.name, read_counter(globals.skipped[WL_SKIP_UNREADABLE])},
            {gap::no_send_call.name, read_counter(globals.skipped[WL_SKIP_NO_SEND_CALL])}};
}

} // namespace wirelat
