// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/engine.hpp"
#include "user/libwirelat/port.hpp"

#include <bit>

namespace wirelat {
namespace {

constexpr uint32_t default_batch = 64;
constexpr uint32_t largest_xsk_batch = tx_ring_size / 2;

/// A sink rides out a few milliseconds without its CPU. Many queues share that load.
uint32_t deep_ring(const PortPlan& plan)
{
    const uint32_t queues = query_nic(nic_beneath(find_interface(plan.interface))).rx_queues;
    return std::clamp(std::bit_floor(32768 / queues), 1024U, 8192U);
}

class XskEngine final : public Engine {
public:
    XskEngine(std::unique_ptr<Port> port, const EngineOptions& options, bool is_first)
        : port_(std::move(port)), is_first_(is_first),
          zero_copy_(port_->info().mode == WIRELAT_MODE_ZERO_COPY),
          drafts_(std::min(
              options.batch.value_or(options.is_sender() ? largest_xsk_batch : default_batch),
              largest_xsk_batch)),
          received_(drafts_.size())
    {
        const Site& site = port_->site();
        if (const auto& peer = options.peer; peer && peer->mac)
            peer_ = make_path(site.station.addresses.own[0], peer->address, peer->mac->data(),
                              peer->port);
        else if (peer)
            peer_ = site.resolve(peer->address, peer->port);
    }

    [[nodiscard]] EngineFacts facts() const override
    {
        const wirelat_info info = port_->info();
        const bool reflects = port_->site().plan.role == Role::reflector;
        const std::string_view mode = mode_name(info.mode);
        std::string_view caveat;
        const Placement& placement = port_->umem().region().pages.placement;
        if (reflects && info.native_xdp != 0 && port_->site().nic.device.kind == "veth")
            caveat = "; the veth's peer needs an XDP program too";
        return {.mode = reflects ? "xdp" : mode,
                .description = fmt::format(
                    "{}, {} XDP, {} queue{}{}{}{}",
                    reflects ? "XDP_TX in the kernel" : fmt::format("AF_XDP {} mode", mode),
                    info.native_xdp != 0 ? "native" : "generic", info.queues,
                    info.queues == 1 ? "" : "s", placement.huge ? ", huge pages" : "",
                    info.own_program != 0 ? "" : ", program already attached", caveat),
                .busy_polling = info.busy_polling != 0,
                .bad_checksums = port_->stats().corrupt,
                .memory = EngineFacts::Memory{port_->umem().size(), placement}};
    }

    [[nodiscard]] uint32_t max_payload(bool ipv4) const override
    {
        return port_->site().plan.is_raw() ? port_->max_frame() : port_->max_payload(ipv4);
    }

    [[nodiscard]] EngineCounts counts() const override
    {
        return {.ring_drops = port_->overflowed(),
                .reflected = is_first_ ? port_->site().steering->reflected() : 0};
    }

    Messages draft(size_t count, uint32_t size) override
    {
        count = std::min(count, drafts_.size());
        if (drafted_ < count)
            drafted_ += port_->alloc(peer_.value_or(wirelat_path{}),
                                     Messages(drafts_).subspan(drafted_, count - drafted_));

        const Messages drafts = Messages(drafts_).first(std::min(count, drafted_));
        for (Message& message : drafts) {
            message.length = size;
            if (may_hold_others_data_)
                std::memset(message.data, 0, size);
        }
        return drafts;
    }

    void preload(Messages drafts) override
    {
        for (const Message& message : drafts)
            checked(port_->preload(message));
        preloaded_ = true;
    }

    size_t send(Messages drafts, uint32_t flow) override
    {
        const SendOptions options{.preloaded = std::exchange(preloaded_, false),
                                  .port_offset = static_cast<uint16_t>(flow)};
        const size_t sent = checked(port_->send(drafts, options));
        if (options.preloaded)
            port_->release(drafts.first(sent));
        std::shift_left(drafts_.data(), drafts_.data() + drafted_, static_cast<ptrdiff_t>(sent));
        drafted_ -= sent;
        return sent;
    }

    void wait_for_room(uint32_t, Nanos longest) override { port_->wait_for_room(longest); }
    void tidy() override { port_->tidy(); }
    void flush() override { port_->flush(); }

    Messages receive(Nanos timeout) override
    {
        for (const Message& message : Messages(received_).first(std::exchange(held_, 0)))
            if (message.data != nullptr)
                port_->release({&message, 1});

        held_ = checked(port_->receive(received_, timeout));
        const Messages messages = Messages(received_).first(held_);
        may_hold_others_data_ = may_hold_others_data_ || (zero_copy_ && held_ != 0);
        if (!peer_)
            return messages;

        size_t kept = 0;
        for (Message& message : messages)
            if (message.path.remote_port == peer_->remote_port &&
                to_address(message.path.remote_address) == to_address(peer_->remote_address))
                std::swap(message, messages[kept++]);
        return messages.first(kept);
    }

    size_t reply(Messages received) override
    {
        const int result = port_->send(received);
        if (result != -EMSGSIZE)
            return give_up(received.first(checked(result)));

        // An untagged request can fill the room that its reply needs for a tag.
        size_t sent = 0;
        for (Message& message : received)
            sent += port_->send({&message, 1}) == 1 ? give_up({&message, 1}) : 0;
        return sent;
    }

private:
    static size_t give_up(Messages sent)
    {
        for (Message& message : sent)
            message.data = nullptr;
        return sent.size();
    }

    int checked(int result) const // NOLINT(*-use-nodiscard)
    {
        if (result < 0)
            throw port_->explain(result);
        return result;
    }

    std::unique_ptr<Port> port_;
    bool is_first_;
    bool zero_copy_;
    bool preloaded_ = false;

    /// In zero-copy mode, a frame that has been with the NIC may have held any of the host's
    /// traffic.
    bool may_hold_others_data_ = false;
    std::optional<wirelat_path> peer_;
    std::vector<Message> drafts_;
    std::vector<Message> received_;
    size_t drafted_ = 0;
    size_t held_ = 0;
};

} // namespace

Engines open_xsk_engines(const EngineOptions& options)
{
    PortPlan plan = options.plan;
    plan.jumbo = true;
    if (options.kind == EngineKind::xdp) {
        // From a UMEM, XDP_TX would have to copy the frame.
        plan.role = Role::reflector;
        plan.mode = WIRELAT_MODE_COPY;
    }
    if (options.job == Job::receive && !plan.rx_ring)
        plan.rx_ring = deep_ring(plan);

    Engines engines;
    for (auto& port : Port::open(plan))
        engines.push_back(std::make_unique<XskEngine>(std::move(port), options, engines.empty()));
    return engines;
}

} // namespace wirelat
