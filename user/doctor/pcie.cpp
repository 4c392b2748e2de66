// SPDX-License-Identifier: MIT
// The path from the NIC to the CPU.
#include "user/doctor/checks.hpp"
#include "user/measure/units.hpp"

#include <fmt/format.h>
#include <linux/pci_regs.h>

#include <algorithm>

namespace wirelat {
namespace {

constexpr int64_t network_class = 0x02;
constexpr int64_t bridge_class = 0x06;

struct Lanes {
    double transfers; ///< GT/s
    int64_t width;

    [[nodiscard]] std::string text() const
    {
        return fmt::format("{:g} GT/s x{}", transfers, width);
    }
    [[nodiscard]] bool is_below(const Lanes& other) const
    {
        return transfers < other.transfers || width < other.width;
    }

    /// Each way, after the line code.
    [[nodiscard]] double bits() const
    {
        return transfers * 1e9 * static_cast<double>(width) *
               (transfers < 8 ? 8.0 / 10 : 128.0 / 130);
    }
};

class Function {
public:
    Function(const Files& files, std::string path) : files_(&files), path_(std::move(path)) {}

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string name() const { return path_.substr(path_.rfind('/') + 1); }
    [[nodiscard]] int64_t number(const std::string& file) const
    {
        return files_->number(path_ + '/' + file).value_or(-1);
    }
    [[nodiscard]] bool is_virtual() const { return files_->has(path_ + "/physfn"); }

    /// `which` is "current" or "max".
    [[nodiscard]] std::optional<Lanes> link(const std::string& which) const
    {
        const std::string speed = files_->text(path_ + '/' + which + "_link_speed").value_or("");
        const Lanes mode{std::strtod(speed.c_str(), nullptr), number(which + "_link_width")};
        return mode.transfers > 0 && mode.width > 0 ? std::optional(mode) : std::nullopt;
    }

    /// A register of the PCI Express capability, which only root may read.
    [[nodiscard]] std::optional<unsigned> express(size_t offset) const
    {
        const std::vector<uint8_t> config = files_->bytes(path_ + "/config");
        size_t at = config.size() > PCI_CAPABILITY_LIST ? config[PCI_CAPABILITY_LIST] : 0;
        for (size_t step = 0; at != 0 && at + offset + 1 < config.size() && step < config.size();
             step++) {
            if (config[at] == PCI_CAP_ID_EXP)
                return config[at + offset] | config[at + offset + 1] << 8;
            at = config[at + PCI_CAP_LIST_NEXT];
        }
        return std::nullopt;
    }

    /// Every device beneath this bridge.
    [[nodiscard]] std::vector<Function> endpoints() const
    {
        std::vector<Function> found;
        for (std::vector<Function> bridges{*this}; !bridges.empty();) {
            const Function bridge = bridges.back();
            bridges.pop_back();
            for (const std::string& name : files_->numbered(bridge.path_)) {
                const Function child(*files_, bridge.path_ + '/' + name);
                if (const int64_t kind = child.number("class"); kind >= 0 && !child.is_virtual())
                    (kind >> 16 == bridge_class ? bridges : found).push_back(child);
            }
        }
        return found;
    }

    /// Of its interface, if that is in view and has a link.
    [[nodiscard]] std::optional<double> line_bits() const
    {
        const std::vector<std::string> names = files_->names(path_ + "/net");
        const int64_t speed = names.empty() ? 0 : number("net/" + names[0] + "/speed");
        return speed > 0 ? std::optional(static_cast<double>(speed) * 1e6) : std::nullopt;
    }

private:
    const Files* files_;
    std::string path_;
};

/// From the root port down to the NIC. A switch is two of them, so they pair up into links.
using Path = std::vector<Function>;

Path path_to(const Files& files, const std::string& device)
{
    Path path;
    for (std::string folder = device; files.has(folder + "/class"); folder.erase(folder.rfind('/')))
        path.insert(path.begin(), Function(files, folder));
    return path;
}

void check_links(Checks& checks, const Path& path)
{
    Check check = checks.add("pcie.link", Weight::high,
                             "Every descriptor and frame crosses these links, and takes longer on "
                             "a slow or narrow one.");
    std::vector<std::string> links;
    for (size_t lower = 1; lower < path.size(); lower += 2) {
        const auto current = path[lower].link("current");
        const auto device = path[lower].link("max");
        const auto port = path[lower - 1].link("max");
        if (!current || !device || (!port && current->is_below(*device)))
            return;

        const std::string name = path[lower].name();
        const Lanes slot = port.value_or(*device);
        const Lanes possible{std::min(device->transfers, slot.transfers),
                             std::min(device->width, slot.width)};
        if (current->is_below(possible)) {
            check
                .is(Status::warn, "{} runs at {}, though it and its port can do {}", name,
                    current->text(), possible.text())
                .fix(
                    "Reseat the card, and check the slot's generation and bifurcation in the BIOS");
            return;
        }
        if (current->is_below(*device)) {
            check
                .is(Status::warn, "{} can do {}, but its port {} only {}", name, device->text(),
                    path[lower - 1].name(), slot.text())
                .fix("Move the card to a slot of {}", device->text());
            return;
        }
        links.push_back(fmt::format("{} at {}", name, current->text()));
    }
    check.is(Status::ok, "{}", fmt::join(links, ", "));
}

size_t payload_size(unsigned field)
{
    return size_t{128} << field;
}

/// A twin whose interface is down or in another namespace is taken to be as fast as ours.
double demand_beneath(const Function& port, const Function& nic, double line_bits, size_t& ports)
{
    double demand = 0;
    for (const Function& other : port.endpoints()) {
        const bool is_twin = other.number("vendor") == nic.number("vendor") &&
                             other.number("device") == nic.number("device");
        const double bits = other.path() == nic.path()
                                ? line_bits
                                : other.line_bits().value_or(is_twin ? line_bits : 0);
        demand += bits;
        ports += bits > 0 ? 1 : 0;
    }
    return demand;
}

void check_capacity(Checks& checks, const Path& path)
{
    Check check = checks.add(
        "pcie.capacity", Weight::high,
        "A link that cannot carry its ports' traffic makes the NIC drop frames under load.");
    if (checks.host.line_bits == 0) {
        check.is(Status::unknown, "the speed of {} is unknown", checks.host.label);
        return;
    }

    // A NIC that is built into a chipset reports the least link there is, and has none.
    if (const auto own = path.back().link("max");
        own && own->width == 1 && own->transfers < 5 && own->bits() < checks.host.line_bits / 4) {
        check.is(Status::unknown, "{} reports {}, which is too little to be true",
                 path.back().name(), own->text());
        return;
    }

    // Each packet on the link has about 24 bytes of header, sequence number and check sum.
    const auto control = path.back().express(PCI_EXP_DEVCTL);
    const auto payload =
        static_cast<double>(control ? payload_size((*control & PCI_EXP_DEVCTL_PAYLOAD) >> 5) : 256);
    double tightest = 0;
    for (size_t lower = 1; lower < path.size(); lower += 2) {
        const auto mode = path[lower].link("current");
        if (!mode) {
            check.is(Status::unknown, "the link of {} cannot be read", path[lower].name());
            return;
        }
        size_t ports = 0;
        const double supply = mode->bits() * payload / (payload + 24);
        const double demand =
            demand_beneath(path[lower - 1], path.back(), checks.host.line_bits, ports);
        if (demand / supply <= tightest)
            continue;
        tightest = demand / supply;
        check.is(demand > supply ? Status::fail : Status::ok,
                 "{} at {} carries about {}, and {} port{} at line rate need{} {}",
                 path[lower].name(), mode->text(), format_rate(supply, "bit/s"), ports,
                 ports == 1 ? "" : "s", ports == 1 ? "s" : "", format_rate(demand, "bit/s"));
        if (demand > supply) {
            check.fix("Move the card to a wider or faster slot, with a link to itself");
            return;
        }
    }
}

void check_sharing(Checks& checks, const Path& path)
{
    Check check = checks.add(
        "pcie.sharing", Weight::medium,
        "Devices behind one bridge take turns on its link, so another's transfer delays ours.");
    std::vector<std::string> others;
    for (const Function& other : path[0].endpoints())
        if (!other.path().starts_with(path[path.size() - 2].path() + '/'))
            others.push_back(other.name() +
                             (other.number("class") >> 16 == network_class ? " (a NIC)" : ""));
    std::ranges::sort(others);
    if (others.empty())
        check.is(Status::ok, "the card has root port {} to itself", path[0].name());
    else
        check
            .is(Status::warn, "the card shares the link of {} with {}", path[0].name(),
                fmt::join(others, ", "))
            .fix("Move it to a slot with a root port of its own; `lspci -tv` draws the tree");
}

void check_root_port(Checks& checks, const Path& path)
{
    constexpr int64_t intel = 0x8086;
    constexpr int64_t amd = 0x1022;
    Check check = checks.add(
        "pcie.root_port", Weight::medium,
        "A chipset's slots reach the CPU over one more link, which disks and USB use too.");

    // Intel's chipsets put their ports at devices 1b to 1d of bus 0. AMD's are switches.
    const std::string name = path[0].name();
    const int64_t vendor = path[0].number("vendor");
    const auto is_amd_chipset = [&](const Function& bridge) {
        const int64_t family = bridge.number("device") >> 8;
        return bridge.number("vendor") == amd && (family == 0x43 || family == 0x57);
    };
    const bool on_intel_chipset = vendor == intel && name >= "0000:00:1b" && name < "0000:00:1e";
    if (on_intel_chipset || std::ranges::any_of(path, is_amd_chipset))
        check.is(Status::warn, "the card hangs on the chipset, beneath {}", name)
            .fix("Move it to a slot that the board's manual lists as wired to the CPU");
    else if (vendor == intel || vendor == amd)
        check.is(Status::ok, "{} is a root port of the CPU", name);
    else
        check.is(Status::unknown, "{} is from vendor {:#06x}, whose ports we cannot tell apart",
                 name, vendor);
}

void check_power_saving(Checks& checks, const Path& path)
{
    Check check =
        checks.add("pcie.aspm", Weight::high,
                   "A link that ASPM has put to sleep takes up to tens of microseconds to wake.");
    std::vector<std::string> sleepers;
    bool is_known = true;
    for (size_t lower = 1; lower < path.size(); lower += 2) {
        const auto control = path[lower].express(PCI_EXP_LNKCTL);
        bool has_switch = false;
        for (const auto& [state, file, bit] :
             {std::tuple{"L0s", "link/l0s_aspm", PCI_EXP_LNKCTL_ASPM_L0S},
              {"L1", "link/l1_aspm", PCI_EXP_LNKCTL_ASPM_L1}}) {
            const int64_t enabled = path[lower].number(file);
            has_switch = has_switch || enabled >= 0;
            if (enabled > 0 || (control.value_or(0) & bit) != 0)
                sleepers.push_back(fmt::format("{} on {}", state, path[lower].name()));
            if (enabled > 0)
                check.set(path[lower].path() + '/' + file, "0");
            else if ((control.value_or(0) & bit) != 0)
                check.fix("Turn ASPM off in the BIOS, or boot with pcie_aspm.policy=performance");
        }
        for (const char* substate : {"l1_1_aspm", "l1_2_aspm", "l1_1_pcipm", "l1_2_pcipm"})
            if (path[lower].number("link/l1_aspm") > 0)
                check.save(path[lower].path() + "/link/" + substate);
        is_known = is_known && (control || has_switch);
    }
    if (!sleepers.empty())
        check.is(Status::warn, "ASPM is on: {}", fmt::join(sleepers, ", "));
    else if (is_known)
        check.is(Status::ok, "ASPM is off along the path");
    else
        check.fix("Run as root");
}

void check_payload(Checks& checks, const Path& path)
{
    Check check = checks.add("pcie.payload", Weight::low,
                             "A small payload splits each frame into more packets on the link.");
    size_t possible = SIZE_MAX;
    bool is_known = true;
    for (const Function& function : path) {
        const auto abilities = function.express(PCI_EXP_DEVCAP);
        is_known = is_known && abilities;
        possible = std::min(possible, payload_size(abilities.value_or(0) & PCI_EXP_DEVCAP_PAYLOAD));
    }
    const auto control = path.back().express(PCI_EXP_DEVCTL);
    if (!control || !is_known) {
        check.fix("Run as root");
        return;
    }
    const size_t payload = payload_size((*control & PCI_EXP_DEVCTL_PAYLOAD) >> 5);
    check.is(payload < possible ? Status::warn : Status::ok,
             "the payload is {} bytes of a possible {}, and read requests are {}", payload,
             possible, payload_size((*control & PCI_EXP_DEVCTL_READRQ) >> 12));
    if (payload < possible)
        check.fix("Set the maximum payload to {} in the BIOS, or boot with pci=pcie_bus_safe",
                  possible);
}

bool is_virtual_nic(const Host& host)
{
    constexpr std::array drivers{"virtio_net", "vmxnet3", "hv_netvsc", "ena", "gve", "mana"};
    return !host.device || std::ranges::find(drivers, host.nic.driver) != drivers.end() ||
           host.files.has(*host.device + "/physfn");
}

} // namespace

void check_pcie(Checks& checks)
{
    const Host& host = checks.host;
    if (is_virtual_nic(host))
        return;
    const Path path = path_to(host.files, host.device.value_or(""));
    if (path.size() < 2) {
        checks
            .add("pcie.link", Weight::high,
                 "Every descriptor and frame crosses the link to the CPU.")
            .is(Status::unknown,
                "{} hangs on no PCIe port: it is built in, or a hypervisor hides the path",
                host.label);
        return;
    }
    for (const auto check : {check_links, check_capacity, check_sharing, check_root_port,
                             check_power_saving, check_payload})
        check(checks, path);
}

} // namespace wirelat
