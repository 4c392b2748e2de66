// SPDX-License-Identifier: MIT
// What of wirelat runs here. It loads programs that do nothing, and attaches none.
#include "user/doctor/checks.hpp"
#include "user/system/handles.hpp"
#include "user/system/libbpf_log.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/vfs.h>

namespace wirelat {
namespace {

constexpr std::array<bpf_insn, 2> return_zero{
    {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};

Descriptor load(bpf_prog_type type, bpf_prog_load_opts options)
{
    options.sz = sizeof options;
    return Descriptor(
        bpf_prog_load(type, nullptr, "GPL", return_zero.data(), return_zero.size(), &options));
}

/// libxdp's dispatcher needs one program to replace a function of another.
bool can_extend_xdp()
{
    const Owned<btf, btf__free> types(btf__new_empty());
    const int context = btf__add_ptr(types.get(), btf__add_struct(types.get(), "xdp_md", 0));
    const int prototype =
        btf__add_func_proto(types.get(), btf__add_int(types.get(), "int", 4, BTF_INT_SIGNED));
    btf__add_func_param(types.get(), "ctx", context);
    const auto function =
        static_cast<uint32_t>(btf__add_func(types.get(), "probe", BTF_FUNC_GLOBAL, prototype));
    if (btf__load_into_kernel(types.get()) != 0)
        return false;

    const bpf_func_info info{.type_id = function};
    bpf_prog_load_opts options{.prog_btf_fd = static_cast<uint32_t>(btf__fd(types.get())),
                               .func_info = &info,
                               .func_info_cnt = 1,
                               .func_info_rec_size = sizeof info};
    const Descriptor target = load(BPF_PROG_TYPE_XDP, options);
    options.attach_prog_fd = target.get();
    options.attach_btf_id = function;
    return target && load(BPF_PROG_TYPE_EXT, options);
}

bool check_privileges(Checks& checks)
{
    Check check = checks.add("wirelat.privileges", Weight::low,
                             "AF_XDP and the tracer need them. Kernel sockets, reports and most of "
                             "these checks do not.");
    std::vector<const char*> missing;
    const bool is_admin = has_capability(CAP_SYS_ADMIN);
    for (const auto& [capability, name] :
         {std::pair{CAP_BPF, "CAP_BPF"}, {CAP_PERFMON, "CAP_PERFMON"}})
        if (!is_admin && !has_capability(capability))
            missing.push_back(name);
    const bool may_load = missing.empty();
    for (const auto& [capability, name] : {std::pair{CAP_NET_ADMIN, "CAP_NET_ADMIN"},
                                           {CAP_NET_RAW, "CAP_NET_RAW"},
                                           {CAP_IPC_LOCK, "CAP_IPC_LOCK"}})
        if (!has_capability(capability))
            missing.push_back(name);

    if (missing.empty())
        check.is(Status::ok, "this process has all that wirelat needs");
    else
        check.is(Status::warn, "this process lacks {}", fmt::join(missing, ", "))
            .fix("Run those tools as root");
    return may_load;
}

void check_loading(Checks& checks, bool may_load)
{
    Check probes = checks.add("wirelat.probes", Weight::medium,
                              "latency-breakdown runs on BPF programs at tracepoints.");
    Check dispatcher =
        checks.add("wirelat.dispatcher", Weight::low,
                   "Without libxdp's dispatcher, a NIC takes one XDP program at a time.");
    if (!may_load) {
        probes.fix("Run as root");
        dispatcher.fix("Run as root");
        return;
    }

    const LibbpfLog quiet;
    if (load(BPF_PROG_TYPE_RAW_TRACEPOINT, {}))
        probes.is(Status::ok, "tracepoint programs load");
    else
        probes.is(Status::fail, "tracepoint programs do not load: {}", error_text(errno))
            .fix("Boot a kernel with CONFIG_BPF_EVENTS, and without lockdown=confidentiality");

    struct statfs mounted = {};
    if (!can_extend_xdp())
        dispatcher.is(Status::warn, "the kernel refuses BPF extension programs")
            .fix("Remove any other XDP program before using AF_XDP");
    else if (statfs("/sys/fs/bpf", &mounted) != 0 || mounted.f_type != BPF_FS_MAGIC)
        dispatcher.is(Status::warn, "no bpffs is mounted at /sys/fs/bpf")
            .fix("mount -t bpf bpf /sys/fs/bpf, or enter the namespace with `nsenter --net`");
    else
        dispatcher.is(Status::ok, "XDP programs can share a NIC");
}

void check_xdp(Checks& checks, const Interface& interface)
{
    const std::string& driver = checks.host.nic.driver;
    const Check native = checks.add("wirelat.native_xdp", Weight::medium,
                                    "Generic XDP runs only after the kernel has built an skb.");
    const Check zero_copy =
        checks.add("wirelat.zero_copy", Weight::medium,
                   "In copy mode the kernel copies each frame, and sends it as an skb.");
    const auto support = query_xdp_support(interface);
    for (auto [check, has, what] :
         {std::tuple{native, support && support->native, "native XDP"},
          {zero_copy, support && support->zero_copy, "AF_XDP zero-copy"}}) {
        if (!support)
            check.is(Status::unknown, "kernels before 6.3 do not say")
                .fix("`afxdp-pingpong server` says what it gets");
        else if (has)
            check.is(Status::ok, "{} has {}", driver, what);
        else if (driver == "e1000e")
            check.is(Status::warn, "e1000e has no {}", what)
                .fix("On an 82574L: wirelat port bind {}", shell_word(interface.name));
        else
            check
                .is(Status::warn, "{} has no {}", driver.empty() ? checks.host.label : driver, what)
                .fix("Use a NIC whose driver has it, such as ice, i40e, igc or mlx5");
    }
}

} // namespace

void check_support(Checks& checks)
{
    const Host& host = checks.host;
    Check btf = checks.add("wirelat.btf", Weight::medium,
                           "latency-breakdown finds the kernel's structures by it.");
    if (host.files.has("/sys/kernel/btf/vmlinux"))
        btf.is(Status::ok, "the kernel has BTF");
    else if (host.files.is_live() && host.files.has("/sys/kernel"))
        btf.is(Status::fail, "the kernel has no BTF").fix("Boot one with CONFIG_DEBUG_INFO_BTF");

    if (host.files.is_live())
        check_loading(checks, check_privileges(checks));
    if (host.interface)
        check_xdp(checks, *host.interface);
}

} // namespace wirelat
