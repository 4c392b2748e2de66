// SPDX-License-Identifier: MIT
#include "trace/verdict/evidence.hpp"

#include "user/system/text.hpp"

namespace wirelat {
namespace {

size_t step_of(Role role, bool sends)
{
    return std::ranges::find_if(
               steps, [&](const Step& step) { return step.role == role && step.sends == sends; }) -
           steps.begin();
}

class SlowGroups {
public:
    void add(Role host, const SlowMessage& slow)
    {
        constexpr size_t most_groups = 1000;
        Key key{host, slow.cause, slow.culprit};
        if (groups_.size() >= most_groups && !groups_.contains(key))
            std::get<std::string>(key).clear();
        SlowGroup& group =
            groups_.try_emplace(key, std::make_from_tuple<SlowGroup>(key)).first->second;
        group.messages++;
        group.time = std::min(group.time + slow.total(), never / 2);
        group.longest = std::max(group.longest, slow.total());
    }

    [[nodiscard]] std::vector<SlowGroup> by_time() const
    {
        std::vector<SlowGroup> groups;
        groups.reserve(groups_.size());
        for (const auto& [key, group] : groups_)
            groups.push_back(group);
        std::ranges::sort(groups, std::greater{}, &SlowGroup::time);
        return groups;
    }

private:
    using Key = std::tuple<Role, Cause, std::string>;

    std::map<Key, SlowGroup> groups_;
};

} // namespace

std::string SlowGroup::text() const
{
    return reason_for(cause).meaning + bracketed(culprit);
}

std::string bracketed(std::string_view culprit)
{
    return culprit.empty() ? "" : fmt::format(" ({})", printable(culprit));
}

Evidence::Evidence(const JoinContext& context, const Conversations& places, View shown,
                   const std::vector<const Profile*>& profiles)
    : recordings(context.recordings), conversations(context.conversations), view(shown)
{
    for (size_t index = 0; index < conversations.size(); index++) {
        const Conversation& conversation = conversations[index];
        const Origin recorded{0, index, conversation.ends[0].flow != nullptr ? 0U : 1U};
        if (conversation.messages + conversation.exchanges != 0 &&
            context.view_of(recorded) == view)
            dialogues.emplace_back(conversation);
    }
    std::ranges::sort(dialogues, std::greater{}, &Dialogue::messages);

    std::vector<Place> wanted;
    const auto want = [&](const Trip* trip) {
        for (size_t step = 0; step < steps.size(); step++)
            if (const auto& passage = trip->passages[step])
                wanted.emplace_back(trip->conversation, step, passage->call);
    };
    for (const Profile* profile : profiles) {
        std::ranges::for_each(profile->witnesses(), want, &Witness::trip);
        std::ranges::for_each(profile->slowest(), want);
    }
    std::ranges::sort(wanted);
    read_slow_messages(context, places, wanted);
}

void Evidence::read_slow_messages(const JoinContext& context, const Conversations& places,
                                  const std::vector<Place>& wanted)
{
    SlowGroups groups;
    for (size_t recording = 0; recording < recordings.size(); recording++) {
        recordings[recording].for_each_slow_message([&](const SlowMessage& slow) {
            const auto place = places.places[recording].find(slow.flow);
            if (place == places.places[recording].end())
                return;
            const auto [conversation, end, is_repeat] = place->second;
            if (is_repeat || context.view_of({recording, conversation, end}) != view)
                return;

            const Role role =
                conversations[conversation].client == end ? Role::client : Role::server;
            groups.add(role, slow);
            const Place key{conversation, step_of(role, slow.sent), slow.call};
            if (!std::ranges::binary_search(wanted, key))
                return;
            if (SlowMessage& kept = kept_[key]; slow.explained >= kept.explained)
                kept = slow;
        });
    }
    slow_groups = groups.by_time();
}

const SlowMessage* Evidence::slow_message(const Trip& trip, size_t step) const
{
    const auto& passage = trip.passages[step];
    const auto kept = passage ? kept_.find({trip.conversation, step, passage->call}) : kept_.end();
    return kept == kept_.end() ? nullptr : &kept->second;
}

bool Evidence::would_catch(const Trip& trip, Nanos delay) const
{
    return std::ranges::all_of(trip.passages, [&](const std::optional<Passage>& passage) {
        if (!passage)
            return true;
        const auto& rule = recordings[passage->recording].session().slow_rule;
        return rule && rule->threshold <= delay;
    });
}

} // namespace wirelat
