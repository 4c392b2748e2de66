// SPDX-License-Identifier: GPL-2.0
/* Loads only where the probes may use their kfuncs: Linux 6.12 on. It is never attached. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* Of the two, this came later than bpf_rdonly_cast(). */
extern int bpf_dynptr_from_skb(struct __sk_buff *skb, __u64 flags,
			       struct bpf_dynptr *out) __ksym;

SEC("tp_btf/net_dev_queue")
int BPF_PROG(kfunc_test, struct __sk_buff *skb)
{
	struct bpf_dynptr whole;

	bpf_dynptr_from_skb(skb, 0, &whole);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
