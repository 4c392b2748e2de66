// SPDX-License-Identifier: GPL-2.0
/* The least that a probe can do. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

SEC("raw_tp")
int empty_probe(void *ctx)
{
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
