/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a system call from its thread's registers. */
#ifndef WIRELAT_BPF_PROBES_CALLS_H
#define WIRELAT_BPF_PROBES_CALLS_H

#include "output.h"

#define CALL_ARGUMENTS 4

static __always_inline long call_number(const void *regs)
{
	const struct pt_regs___arm64 *arm64 = regs;
	const struct pt_regs___x86 *x86 = regs;

	return bpf_core_field_exists(x86->orig_ax) ? x86->orig_ax :
						     arm64->syscallno;
}

/* Valid on entry and on exit. */
static __always_inline void call_arguments(const void *regs, __u64 *arguments)
{
	const struct pt_regs___arm64 *arm64 = regs;
	const struct pt_regs___x86 *x86 = regs;

	if (bpf_core_field_exists(x86->orig_ax)) {
		arguments[0] = x86->di;
		arguments[1] = x86->si;
		arguments[2] = x86->dx;
		arguments[3] = x86->r10;
	} else {
		arguments[0] = arm64->orig_x0;
		arguments[1] = arm64->regs[1];
		arguments[2] = arm64->regs[2];
		arguments[3] = arm64->regs[3];
	}
}

static __always_inline enum wl_call call_of(__u64 number)
{
	return config.calls[at_most(number, WL_SYSCALL_LIMIT - 1)];
}

static __always_inline bool is_send(enum wl_call call)
{
	return call >= WL_CALL_SEND && call < WL_CALL_READ;
}

#endif
