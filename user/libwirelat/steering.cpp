// SPDX-License-Identifier: MIT
#include "user/libwirelat/steering.hpp"

#include "user/system/libbpf_log.hpp"
#include "user/system/text.hpp"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <wirelat_xdp.skel.h>

#include <numeric>

namespace wirelat {
namespace {

constexpr std::string_view program_name = "wirelat_xdp";
constexpr const char* claim_map = ".data.wl_claim";
constexpr uint32_t only_entry = 0;

using Skeleton = Owned<wirelat_xdp_bpf, wirelat_xdp_bpf__destroy>;
using Attached = Owned<xdp_multiprog, xdp_multiprog__close>;

/// libxdp warns of each feature that it probes for and does not find.
class QuietLibraries {
public:
    QuietLibraries() = default;
    QuietLibraries(const QuietLibraries&) = delete;
    ~QuietLibraries() { libxdp_set_print(libxdp_print_); }

private:
    LibbpfLog libbpf_;
    libxdp_print_fn_t libxdp_print_ = libxdp_set_print(nullptr);
};

/// Null if the device has no program.
Attached attached_programs(const Interface& device)
{
    xdp_multiprog* programs = xdp_multiprog__get_from_ifindex(static_cast<int>(device.index));
    const int code = static_cast<int>(-libxdp_get_error(programs));
    if (code == ENOENT)
        return nullptr;
    if (code == EPERM)
        throw Error(code, "{}: no privilege to use the XDP program on it; run as root",
                    device.label);
    if (code != 0)
        throw Error(code,
                    "{0}: cannot read the XDP programs on it: {1}; if another version of libxdp "
                    "attached them, remove them with `xdp-loader unload {0} --all`",
                    device.label, error_text(code));
    return Attached(programs);
}

xdp_program* find_ours(const Attached& programs)
{
    xdp_program* program = xdp_multiprog__main_prog(programs.get());
    if (!xdp_multiprog__is_legacy(programs.get()))
        program = xdp_multiprog__next_prog(nullptr, programs.get());
    while (program != nullptr && xdp_program__name(program) != program_name)
        program = xdp_multiprog__next_prog(program, programs.get());
    return program;
}

void require_dispatcher(const Interface& device, const Attached& programs)
{
    if (!xdp_multiprog__is_legacy(programs.get()))
        return;
    const std::string_view name = xdp_program__name(xdp_multiprog__main_prog(programs.get()));
    if (name == "xdp_dispatcher")
        throw Error(EBUSY,
                    "{}: its XDP programs are pinned in a bpffs that is not at /sys/fs/bpf here; "
                    "enter the namespace with `nsenter --net`, which keeps that mount",
                    device.label);
    throw Error(EBUSY,
                "{0}: the XDP program '{1}' holds it without libxdp's dispatcher; remove it with "
                "`xdp-loader unload {0} --all`, or attach it with `xdp-loader load`",
                device.label, printable(name));
}

Owned<xdp_program, xdp_program__close> hold_program(int fd)
{
    xdp_program* program = xdp_program__from_fd(fd);
    if (const long code = libxdp_get_error(program))
        throw Error(static_cast<int>(-code), "cannot open the XDP program: {}; run as root",
                    error_text(static_cast<int>(-code)));
    return Owned<xdp_program, xdp_program__close>(program);
}

} // namespace

Steering::Steering(Interface device, Attachment attachment) : device_(std::move(device))
{
    const QuietLibraries quiet;
    const Attached programs = attached_programs(device_);
    if (!programs || xdp_multiprog__main_prog(programs.get()) == nullptr) {
        attach_alone(attachment);
        return;
    }

    mode_ = xdp_multiprog__attach_mode(programs.get());
    if (const xdp_program* ours = find_ours(programs)) {
        program_ = hold_program(xdp_program__fd(ours));
        open_maps();
    } else {
        require_dispatcher(device_, programs);
        attach_beside_others();
    }
}

Steering::~Steering()
{
    if (in_dispatcher_) {
        const QuietLibraries quiet;
        xdp_program__detach(program_.get(), static_cast<int>(device_.index), mode_, 0);
    }
}

void Steering::attach_alone(Attachment attachment)
{
    const Skeleton skeleton(wirelat_xdp_bpf__open());
    check(skeleton ? 0 : -1, "open the XDP program");
    if (attachment.multi_buffer)
        bpf_program__set_flags(skeleton->progs.wirelat_xdp, BPF_F_XDP_HAS_FRAGS);
    check(wirelat_xdp_bpf__load(skeleton.get()), "load the XDP program");
    const int fd = bpf_program__fd(skeleton->progs.wirelat_xdp);

    const auto attach = [&](uint32_t flags) {
        const bpf_link_create_opts options{.sz = sizeof options, .flags = flags};
        return Descriptor(bpf_link_create(fd, static_cast<int>(device_.index), BPF_XDP, &options));
    };
    if (!attachment.generic)
        link_ = attach(XDP_FLAGS_DRV_MODE);
    if (!link_) {
        mode_ = XDP_MODE_SKB;
        link_ = attach(XDP_FLAGS_SKB_MODE);
    }
    check(link_.get(), "attach the XDP program to " + device_.label);

    bpf_map* map = nullptr;
    while ((map = bpf_object__next_map(skeleton->obj, map)) != nullptr)
        maps_[bpf_map__name(map)] = duplicate(bpf_map__fd(map));
}

void Steering::attach_beside_others()
{
    const Skeleton skeleton(wirelat_xdp_bpf__open());
    check(skeleton ? 0 : -1, "open the XDP program");
    skeleton->data_wl_claim->claim.attached_by_library = 1;

    xdp_program* opened = xdp_program__from_bpf_obj(skeleton->obj, nullptr);
    int code = static_cast<int>(-libxdp_get_error(opened));
    const Owned<xdp_program, xdp_program__close> program(code == 0 ? opened : nullptr);
    if (code == 0)
        code = -xdp_program__attach(opened, static_cast<int>(device_.index), mode_, 0);
    if (code != 0)
        throw Error(code,
                    "{0}: cannot attach beside its XDP programs: {1}; see `xdp-loader status {0}`",
                    device_.label, error_text(code));

    program_ = hold_program(xdp_program__fd(opened));
    in_dispatcher_ = true;
    open_maps();
}

// xdp-loader pins no maps unless asked, so they are found through the program.
void Steering::open_maps()
{
    std::array<uint32_t, 16> ids{};
    bpf_prog_info program{.nr_map_ids = ids.size(),
                          .map_ids = reinterpret_cast<uintptr_t>(ids.data())};
    uint32_t size = sizeof program;
    check(bpf_obj_get_info_by_fd(xdp_program__fd(program_.get()), &program, &size),
          "inspect the XDP program");

    for (const uint32_t id :
         std::span(ids).first(std::min<size_t>(program.nr_map_ids, ids.size()))) {
        Descriptor map(check(bpf_map_get_fd_by_id(id), "open a map of the XDP program"));
        bpf_map_info info{};
        size = sizeof info;
        check(bpf_obj_get_info_by_fd(map.get(), &info, &size), "inspect a map of the XDP program");

        if (std::string_view(info.name) != claim_map || info.value_size == sizeof(wl_claim))
            maps_[info.name] = std::move(map);
    }
    if (!maps_.contains(claim_map) || read_claim().version != WL_STEERING_VERSION)
        throw Error(EPROTO,
                    "{0}: the wirelat_xdp program on it is of another version; remove it with "
                    "`xdp-loader unload {0} --id {1}`",
                    device_.label, program.id);
}

wl_claim Steering::read_claim() const
{
    wl_claim claim{};
    check(bpf_map_lookup_elem(map(claim_map), &only_entry, &claim), "read the XDP program's state");
    return claim;
}

bool Steering::is_attached() const
{
    const QuietLibraries quiet;
    return link_ || xdp_program__is_attached(program_.get(), static_cast<int>(device_.index)) !=
                        XDP_MODE_UNSPEC;
}

uint64_t Steering::reflected() const
{
    std::vector<uint64_t> counts(check(libbpf_num_possible_cpus(), "count the CPUs"));
    check(bpf_map_lookup_elem(map("wl_reflected"), &only_entry, counts.data()),
          "read the XDP program's counts");
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0}) - reflected_earlier_;
}

void Steering::claim(wl_claim& claim, std::span<const int> sockets)
{
    // A killed process may have left us the duty to detach.
    claim.attached_by_library = read_claim().attached_by_library;
    claim.version = WL_STEERING_VERSION;
    in_dispatcher_ = claim.attached_by_library != 0;
    reflected_earlier_ += reflected();

    // The sockets go in last: until then, an old or half-written claim takes nothing.
    check(bpf_map_update_elem(map(claim_map), &only_entry, &claim, BPF_ANY), "claim the UDP port");
    for (uint32_t queue = 0; queue < sockets.size(); queue++)
        check(bpf_map_update_elem(map("wl_sockets"), &queue, &sockets[queue], BPF_ANY),
              "hand a socket to the XDP program");
}

} // namespace wirelat
