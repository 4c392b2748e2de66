// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engine.hpp"
#include "user/system/handles.hpp"

namespace wirelat {
namespace {

int checked(int result)
{
    if (result < 0)
        throw Error(-result, "{}", wirelat_error());
    return result;
}

class XskEngine final : public Engine {
public:
    XskEngine(const EngineOptions& options, uint16_t port)
    {
        const wirelat_options wanted{.interface = options.interface.c_str(),
                                     .udp_port = port,
                                     .mode = options.mode,
                                     .wait = options.wait};
        port_.reset(wirelat_open(&wanted));
        checked(port_ ? 0 : -errno);
    }

    [[nodiscard]] std::string_view mode() const override { return wirelat_mode_name(info().mode); }
    [[nodiscard]] bool is_busy_polling() const override { return info().busy_polling != 0; }

    [[nodiscard]] std::string describe() const override
    {
        const wirelat_info port = info();
        return fmt::format("AF_XDP {} mode, {} XDP, {} queue{}{}", mode(),
                           port.native_xdp != 0 ? "native" : "generic", port.queues,
                           port.queues == 1 ? "" : "s",
                           port.own_program != 0 ? "" : ", program already attached");
    }

    [[nodiscard]] uint32_t max_payload(bool ipv4) const override
    {
        return ipv4 ? info().max_payload_ipv4 : info().max_payload_ipv6;
    }

    [[nodiscard]] uint64_t bad_checksums() const override
    {
        wirelat_stats stats{};
        wirelat_get_stats(port_.get(), &stats);
        return stats.corrupt;
    }

    void connect(const Address& address, uint16_t port) override
    {
        checked(wirelat_resolve(port_.get(), to_text(address).c_str(), port, &peer_.emplace()));
    }

    Bytes draft(uint32_t size) override
    {
        if (!peer_ ||
            (draft_.data == nullptr && wirelat_alloc(port_.get(), &*peer_, &draft_, 1) == 0))
            return {};
        draft_.length = size;
        return {draft_.data, size};
    }

    void send() override { hand_over(draft_); }
    bool reply() override { return hand_over(received_); }

    std::optional<Bytes> receive(Nanos timeout) override
    {
        if (received_.data != nullptr)
            wirelat_release(port_.get(), &received_, 1);
        received_.data = nullptr;

        if (checked(wirelat_receive(port_.get(), &received_, 1, timeout)) == 0 || is_stranger())
            return std::nullopt;
        return Bytes(received_.data, received_.length);
    }

private:
    [[nodiscard]] wirelat_info info() const
    {
        wirelat_info result{};
        wirelat_get_info(port_.get(), &result);
        return result;
    }

    [[nodiscard]] bool is_stranger() const
    {
        const wirelat_path& sender = received_.path;
        return peer_ && (sender.remote_port != peer_->remote_port ||
                         std::memcmp(sender.remote_address, peer_->remote_address,
                                     sizeof sender.remote_address) != 0);
    }

    bool hand_over(wirelat_packet& packet)
    {
        // An untagged request can fill the room that its reply needs for a tag.
        const int sent = wirelat_send(port_.get(), &packet, 1);
        if (sent == -EMSGSIZE || checked(sent) == 0)
            return false;
        packet.data = nullptr;
        return true;
    }

    Owned<wirelat_port, wirelat_close> port_;
    std::optional<wirelat_path> peer_;
    wirelat_packet draft_{};
    wirelat_packet received_{};
};

} // namespace

std::unique_ptr<Engine> open_xsk_engine(const EngineOptions& options, uint16_t port)
{
    return std::make_unique<XskEngine>(options, port);
}

} // namespace wirelat
