/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The header of sockperf's messages, which afxdp-pingpong speaks. */
#ifndef WIRELAT_BPF_SOCKPERF_H
#define WIRELAT_BPF_SOCKPERF_H

#include "packet.h"

#define WL_SOCKPERF_FROM_CLIENT	 1
#define WL_SOCKPERF_REPLY_WANTED 2
#define WL_SOCKPERF_WARM_UP	 4
#define WL_SOCKPERF_REQUEST	 (WL_SOCKPERF_FROM_CLIENT | WL_SOCKPERF_REPLY_WANTED)

struct wl_sockperf_header {
	__be64 sequence;
	__be16 flags;
	__be32 length; /* of the whole message */
} __packed;

#endif
