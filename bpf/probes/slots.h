/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds a table's entry by a tag. A BPF hash map would take a lock for each
 * message, so this is a four-way cache: a new entry takes the place of a free
 * one, else of the oldest that is merely kept, else of the oldest that waits.
 */
#ifndef WIRELAT_BPF_PROBES_SLOTS_H
#define WIRELAT_BPF_PROBES_SLOTS_H

#include "output.h"

#define SET_BITS 13
#define WAYS	 4
#define SLOTS	 (WAYS << SET_BITS)
#define NO_SLOT	 SLOTS
#define WAITS	 (1ULL << 63)

/* What has waited this long for its next step is taken to have missed it. */
#define HORIZON_NS 10000000000ULL

enum table {
	ARRIVALS,
	DEPARTURES,
	CONNECTIONS,
	TABLES
};

struct set {
	__u64 tag[WAYS];
	__u64 rank[WAYS]; /* when it was claimed, and WAITS */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TABLES << SET_BITS);
	__type(key, __u32);
	__type(value, struct set);
} sets SEC(".maps");

static __always_inline __u64 mix(__u64 tag, __u64 more)
{
	tag = (tag ^ more) * GOLDEN_RATIO;
	return tag ^ tag >> 32;
}

static __always_inline struct set *set_of(enum table table, __u32 slot)
{
	__u32 index = (table << SET_BITS) + slot / WAYS;

	return bpf_map_lookup_elem(&sets, &index);
}

/* These are global functions, so that the verifier walks each once. */
__noinline __u32 wl_find_slot(enum table table, __u64 tag)
{
	__u32 first = slot_of(tag, SET_BITS) * WAYS;
	struct set *set = set_of(table, first);

	for (__u32 way = 0; set && way < WAYS; way++)
		if (set->tag[way] == tag)
			return first + way;
	return NO_SLOT;
}

/* An entry that has the tag already is the one to be replaced. */
__noinline __u32 wl_claim_slot(enum table table, __u64 tag, __u64 rank)
{
	__u32 first = slot_of(tag, SET_BITS) * WAYS, chosen = 0;
	struct set *set = set_of(table, first);
	__u64 lowest = ~0ULL;

	if (!set)
		return NO_SLOT;

	for (__u32 way = 0; way < WAYS && lowest != 1; way++) {
		__u64 own = set->tag[way] == tag ? 1 : set->rank[way] + 2;

		if (own < lowest) {
			lowest = own;
			chosen = way;
		}
	}
	if (lowest & WAITS && (rank | WAITS) < lowest + HORIZON_NS)
		skip(WL_SKIP_CROWDED_OUT);

	chosen = at_most(chosen, WAYS - 1);
	set->tag[chosen] = tag;
	set->rank[chosen] = rank;
	return first + chosen;
}

/* With a rank of 0, it is free. */
static __always_inline void rank_slot(enum table table, __u32 slot, __u64 rank)
{
	struct set *set = set_of(table, slot);
	__u32 way = at_most(slot % WAYS, WAYS - 1);

	if (!set)
		return;

	set->rank[way] = rank;
	if (!rank)
		set->tag[way] = 0;
}

#endif
