// SPDX-License-Identifier: MIT
#include "trace/collect/probes.hpp"

#include "trace/collect/causes.hpp"
#include "trace/collect/timings.hpp"
#include "user/system/libbpf_log.hpp"
#include "user/system/process.hpp"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <kfunc_test.skel.h>
#include <linux/capability.h>
#include <probes.skel.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace wirelat {
namespace {

struct Call {
    long number;
    wl_call meaning;
};

constexpr auto calls = std::to_array<Call>({
    {SYS_socket, WL_CALL_SOCKET},     {SYS_write, WL_CALL_SEND},
    {SYS_writev, WL_CALL_WRITEV},     {SYS_sendto, WL_CALL_SEND},
    {SYS_sendmsg, WL_CALL_SENDMSG},   {SYS_sendfile, WL_CALL_SENDFILE},
    {SYS_sendmmsg, WL_CALL_SENDMMSG}, {SYS_io_uring_enter, WL_CALL_RING},
    {SYS_read, WL_CALL_READ},         {SYS_readv, WL_CALL_READV},
    {SYS_recvfrom, WL_CALL_RECVFROM}, {SYS_recvmsg, WL_CALL_RECVMSG},
    {SYS_recvmmsg, WL_CALL_RECVMMSG}, {SYS_ppoll, WL_CALL_WAIT},
    {SYS_pselect6, WL_CALL_WAIT},     {SYS_epoll_pwait, WL_CALL_WAIT},
    {SYS_epoll_pwait2, WL_CALL_WAIT},
#ifdef SYS_poll // Newer architectures have only the forms above.
    {SYS_poll, WL_CALL_WAIT},         {SYS_select, WL_CALL_WAIT},
    {SYS_epoll_wait, WL_CALL_WAIT},
#endif
});

/// In the order of wl_skip.
constexpr std::array<Reason, WL_SKIP_REASONS> skip_reasons{
    gap::reordered_fragments, gap::unreadable, gap::no_send_call, gap::overlapping_calls,
    gap::drops_unlisted,      gap::untimed,    gap::crowded_out,  gap::slow_unreported};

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

std::map<uint32_t, std::string> read_drop_reasons(const btf* kernel)
{
    constexpr std::string_view prefix = "SKB_DROP_REASON_";
    std::map<uint32_t, std::string> names;
    const int id = btf__find_by_name_kind(kernel, "skb_drop_reason", BTF_KIND_ENUM);
    if (id <= 0)
        return names;
    const btf_type* type = btf__type_by_id(kernel, id);
    for (const struct btf_enum& reason : std::span(btf_enum(type), btf_vlen(type)))
        if (const std::string_view name = btf__name_by_offset(kernel, reason.name_off);
            name.starts_with(prefix))
            names[reason.val] = name.substr(prefix.size());
    return names;
}

void configure_timing(wl_timing_config& timing, const ProbeOptions& options)
{
    const SlowRule rule = options.slow_rule.value_or(SlowRule{});
    timing.slow = rule.threshold;
    timing.tallies = options.tallies != ProbeOptions::Tallies::none ? 1 : 0;
    timing.tallies_in_detail = options.tallies == ProbeOptions::Tallies::by_pid_and_server ? 1 : 0;
    timing.times_all = rule.every_message || timing.tallies != 0 ? 1 : 0;
    std::ranges::fill(timing.bucket_bounds, never);
    std::ranges::copy(bucket_bounds, timing.bucket_bounds);
}

void size_maps(const probes_bpf& skeleton, const ProbeOptions& options)
{
    const uint32_t for_slow_messages = options.slow_rule ? 4 << 20 : getpagesize();
    bpf_map__set_max_entries(skeleton.maps.events, options.sample || options.follows_library
                                                       ? 32 << 20
                                                       : for_slow_messages);
    if (options.tallies == ProbeOptions::Tallies::none)
        for (bpf_map* map : {skeleton.maps.even_tallies, skeleton.maps.odd_tallies})
            bpf_map__set_max_entries(map, 1);
}

Owned<probes_bpf, probes_bpf__destroy> load(const Scope& scope, const ProbeOptions& options,
                                            bool with_kfuncs)
{
    Owned<probes_bpf, probes_bpf__destroy> skeleton(probes_bpf__open());
    if (!skeleton)
        fail_to("open the probes");

    wl_probe_config& config = skeleton->rodata->config;
    configure_timing(config.timing, options);
    size_maps(*skeleton, options);
    config.records = options.sample ? 1 : 0;
    config.follows_library = options.follows_library ? 1 : 0;
    config.scope = scope.get();
    config.pid_namespace = namespace_id("/proc/self/ns/pid");
    config.has_kfuncs = with_kfuncs ? 1 : 0;
    for (const Call& call : calls)
        config.calls[call.number] = call.meaning;
    if (probes_bpf__load(skeleton.get()) != 0)
        fail_to("load the probes");
    return skeleton;
}

/// A kernel has a kfunc some releases before it lets tracing programs call it.
bool has_kfuncs()
{
    return Owned<kfunc_test_bpf, kfunc_test_bpf__destroy>(kfunc_test_bpf__open_and_load()) !=
           nullptr;
}

uint64_t read_counter(__u64& counter)
{
    return std::atomic_ref(counter).load(std::memory_order_relaxed);
}

/// The kernel skips a probe that would interrupt itself.
uint64_t count_skipped_runs(const bpf_object* probes)
{
    uint64_t runs = 0;
    for (bpf_program* program = bpf_object__next_program(probes, nullptr); program != nullptr;
         program = bpf_object__next_program(probes, program)) {
        bpf_prog_info info{};
        uint32_t size = sizeof info;
        bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
        runs += info.recursion_misses;
    }
    return runs;
}

} // namespace

struct Probes::Handles {
    LibbpfLog log;
    Owned<probes_bpf, probes_bpf__destroy> skeleton;
    Owned<ring_buffer, ring_buffer__free> events;
    Descriptor wakeups;
    std::map<uint32_t, std::string> drop_reasons;
    std::vector<Owned<bpf_link, bpf_link__destroy>> links;
};

Probes::Probes(const Scope& scope, const ProbeOptions& options)
    : handles_(std::make_unique<Handles>())
{
    require_support();
    auto& skeleton = handles_->skeleton = load(scope, options, has_kfuncs());
    set_sample(options.sample.value_or(1));
    if (const Owned<btf, btf__free> kernel(btf__load_vmlinux_btf()); kernel)
        handles_->drop_reasons = read_drop_reasons(kernel.get());

    const uint32_t only_entry = 0;
    if (const int cgroup = scope.cgroup_fd(); cgroup >= 0)
        check(bpf_map_update_elem(bpf_map__fd(skeleton->maps.scope_cgroup), &only_entry, &cgroup,
                                  BPF_ANY),
              "filter by cgroup");

    const auto take_one = [](void* self, void* data, size_t size) noexcept {
        auto& probes = *static_cast<Probes*>(self);
        if (size == sizeof(wl_slow))
            probes.slow.push_back(*static_cast<const wl_slow*>(data));
        else
            probes.take(*static_cast<const wl_event*>(data));
        return probes.backlog.is_full() || probes.slow.size() >= slow_a_turn ? -ENOBUFS : 0;
    };
    const int ring = bpf_map__fd(skeleton->maps.events);
    handles_->events.reset(ring_buffer__new(ring, take_one, this, nullptr));
    if (!handles_->events)
        fail_to("map the probes' buffer");

    // By edge, or the events that asked for no wake-up would end every sleep at once.
    constexpr std::string_view action = "watch the probes' buffer";
    handles_->wakeups = Descriptor(check(epoll_create1(EPOLL_CLOEXEC), action));
    epoll_event interest{.events = EPOLLIN | EPOLLET};
    check(epoll_ctl(handles_->wakeups.get(), EPOLL_CTL_ADD, ring, &interest), action);
    attach(options);
}

Probes::~Probes() = default;

void Probes::attach(const ProbeOptions& options)
{
    const auto& programs = handles_->skeleton->progs;
    const auto keep = [&](bpf_link* link) {
        if (link != nullptr)
            handles_->links.emplace_back(link);
        return link != nullptr;
    };
    const auto attach_all = [&](std::initializer_list<bpf_program*> list) {
        for (bpf_program* program : list)
            if (!keep(bpf_program__attach(program)))
                fail_to(fmt::format("attach to {}", bpf_program__section_name(program)));
    };
    const auto attach_if_there = [&](bpf_program* program, const char* tracepoint) {
        const bool attached = keep(bpf_program__attach_raw_tracepoint(program, tracepoint));
        if (!attached && errno != ENOENT)
            fail_to(fmt::format("attach to {}", tracepoint));
        return attached;
    };

    // Whatever ends a state comes before what begins it, and both before what relies on it.
    traces_driver_ =
        !options.generic && attach_if_there(programs.driver_doorbell, "wirelat_doorbell");
    if (traces_driver_)
        attach_all({programs.driver_rx_frame, programs.driver_tx_frame, programs.driver_rx_irq});
    attach_all({programs.poll_end, programs.irq_exit, programs.irq_enter, programs.softirq_leave,
                programs.softirq_enter, programs.softirq_raised, programs.thread_switch});
    if (options.slow_rule)
        attach_all({programs.thread_migrating});
    if (options.sample || options.slow_rule)
        attach_all({programs.xmit_exit, programs.batch_dequeued});
    if (options.follows_library)
        attach_all({programs.xdp_receive});
    attach_all({programs.thread_waking, programs.xmit_enter, programs.packet_dropped,
                programs.tcp_segment, programs.stack_receive, programs.receive_gro,
                programs.receive_frags, programs.receive_one, programs.receive_listed,
                programs.receive_queued, programs.call_exit, programs.call_enter,
                programs.device_queue});
    if (attach_if_there(programs.ring_complete, "io_uring_complete") &&
        !attach_if_there(programs.ring_submit, "io_uring_submit_req"))
        attach_if_there(programs.ring_submit, "io_uring_submit_sqe");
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

void Probes::take(const wl_event& event)
{
    if (event.kind == WL_EVENT_HELLO) {
        greeted.push_back(event.pid);
        return;
    }

    const uint16_t port = event.message.flow.local_port;
    const bool is_library =
        (handles_->skeleton->data_control->control.library_ports[port / 8] >> port % 8 & 1) != 0;
    traced_ += event.kind == WL_EVENT_QUEUED || event.kind == WL_EVENT_SEND ||
                       event.kind == WL_EVENT_RECEIVE ||
                       (event.kind == WL_EVENT_ARRIVAL && !is_library)
                   ? 1
                   : 0;

    // A TCP send is reported when it returns, but belongs before the packets that it made. Any
    // other event may be overtaken on its way to the ring, and would then stop that search short.
    constexpr std::ptrdiff_t farthest = 10'000;
    auto place = backlog.events.end();
    const auto limit = place - std::min(std::ssize(backlog.events), farthest);
    while (place != limit && std::prev(place)->time > event.time)
        place--;
    backlog.events.insert(place, event);
}

uint64_t Probes::drain()
{
    hellos_ = std::atomic_ref(handles_->skeleton->data_control->control.hellos).load();
    if (!backlog.is_full())
        ring_buffer__consume(handles_->events.get());
    return std::exchange(traced_, 0);
}

void Probes::set_sample(uint32_t one_in)
{
    std::atomic_ref(handles_->skeleton->data_control->control.sample).store(one_in);
}

void Probes::set_library_ports(std::span<const uint8_t, WL_PORTS / 8> bits)
{
    wl_probe_control& control = handles_->skeleton->data_control->control;
    std::ranges::copy(bits, control.library_ports);
    control.has_library_ports = std::ranges::any_of(bits, std::identity{}) ? 1 : 0;
    std::atomic_ref(control.hellos_answered).store(hellos_);
}

void Probes::take_tallies(const TallyVisitor& visit)
{
    const probes_bpf& skeleton = *handles_->skeleton;
    const uint32_t turn = std::atomic_ref(skeleton.data_control->control.tally_turn)++ % 2;

    // A probe that began before the turn takes a microsecond to end.
    std::this_thread::sleep_for(std::chrono::milliseconds(1));

    constexpr uint32_t batch = 64;
    std::vector<wl_tally_key> keys(batch);
    std::vector<wl_tally> tallies(batch);
    const int map = bpf_map__fd(turn == 0 ? skeleton.maps.even_tallies : skeleton.maps.odd_tallies);
    uint64_t position = 0;
    for (void* from = nullptr;; from = &position) {
        uint32_t count = batch;
        const int result = bpf_map_lookup_and_delete_batch(map, from, &position, keys.data(),
                                                           tallies.data(), &count, nullptr);
        if (result != -ENOENT)
            check(result, "read the probes' histograms");
        for (uint32_t index = 0; index < count; index++)
            visit(keys[index], tallies[index]);
        if (result == -ENOENT)
            break;
    }

    for (const uint8_t is_sent : {0, 1})
        if (wl_tally& other = skeleton.bss->other_tallies[turn][is_sent]; other.total.sum != 0)
            visit({.is_sent = is_sent}, std::exchange(other, {}));
}

std::string Probes::cgroup_name(uint64_t cgroup) const
{
    std::array<char, WL_CGROUP_NAME_BYTES + 1> name{};
    bpf_map_lookup_elem(bpf_map__fd(handles_->skeleton->maps.cgroup_names), &cgroup, name.data());
    return name.data();
}

SlowMessage Probes::explain(const wl_slow& message) const
{
    return find_cause(message, [this](uint64_t cgroup) { return cgroup_name(cgroup); });
}

template <typename Read>
Probes::Drops Probes::read_drops(Read read) const
{
    // The keys come first, since a walk starts again at one that is gone.
    const int table = bpf_map__fd(handles_->skeleton->maps.drops);
    std::vector<wl_drop_key> keys;
    for (wl_drop_key key{};
         bpf_map_get_next_key(table, keys.empty() ? nullptr : &keys.back(), &key) == 0;)
        keys.push_back(key);

    Drops drops;
    for (const wl_drop_key& key : keys) {
        uint64_t packets = 0;
        read(table, &key, &packets);
        const auto name = handles_->drop_reasons.find(key.reason);
        drops[{name == handles_->drop_reasons.end() ? std::to_string(key.reason) : name->second,
               key.is_tcp != 0 ? "tcp" : "udp", to_text(key.source), to_text(key.destination),
               key.port}] = packets;
    }
    return drops;
}

Accounts Probes::accounts() const
{
    auto& globals = *handles_->skeleton->bss;
    Accounts accounts{
        .gaps = {{gap::lost_events.name, read_counter(globals.lost_events)},
                 {gap::probe_skipped.name, count_skipped_runs(handles_->skeleton->obj)}}};
    for (size_t reason = 0; reason < skip_reasons.size(); reason++)
        accounts.gaps[skip_reasons[reason].name] = read_counter(globals.skipped[reason]);
    accounts.drops = read_drops(bpf_map_lookup_elem);
    return accounts;
}

Probes::Drops Probes::take_drops()
{
    return read_drops(bpf_map_lookup_and_delete_elem);
}

} // namespace wirelat
