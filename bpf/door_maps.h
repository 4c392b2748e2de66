/* SPDX-License-Identifier: GPL-2.0 */
/* The maps behind doors.h, which the XDP program and the socket filter share. */
#ifndef WIRELAT_BPF_DOOR_MAPS_H
#define WIRELAT_BPF_DOOR_MAPS_H

#include "doors.h"

/* The program under `wirelat run` may write to this one, and to no other. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wl_board);
} wl_board SEC(".maps");

/* From a socket's cookie to its door. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WL_MAX_DOORS);
	__type(key, __u64);
	__type(value, __u32);
} wl_cookies SEC(".maps");

struct wl_conversation {
	__u64 cookie;
	struct wl_address source;
	struct wl_address destination;
};

/* What the kernel has delivered, and in which epoch. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, WL_MAX_CONVERSATIONS);
	__type(key, struct wl_conversation);
	__type(value, __u32);
} wl_delivered SEC(".maps");

#define READ_SHARED(field) (*(volatile __u32 *)&(field))

static __always_inline struct wl_board *find_board(void)
{
	__u32 only_entry = 0;

	return bpf_map_lookup_elem(&wl_board, &only_entry);
}

static __always_inline struct wl_door *find_door(struct wl_board *board,
						 __u64 cookie, __u32 *number)
{
	const __u32 *found = bpf_map_lookup_elem(&wl_cookies, &cookie);

	if (!found)
		return NULL;
	*number = *found % WL_MAX_DOORS;
	return &board->doors[*number];
}

static __always_inline __u32 epoch_of(const struct wl_board *board,
				      const struct wl_door *door)
{
	return board->epoch + door->epoch;
}

static __always_inline void knock(struct wl_board *board, __u32 *count)
{
	__sync_fetch_and_add(count, 1);
	__sync_fetch_and_add(&board->knocks, 1);
}

#endif
