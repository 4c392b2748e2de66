// SPDX-License-Identifier: GPL-2.0
/* QEMU's PHY never hangs. This makes the first one that the driver looks at
 * show both error counters at their limits, until the driver resets it.
 */

#include <linux/kprobes.h>
#include <linux/mii.h>
#include <linux/module.h>

#define MDIC_WRITE    BIT(26)
#define PHY_RX_ERRORS 21

static unsigned long victim;
static bool cured;
module_param(cured, bool, 0444);

/* Notes the bits to add to the result, or returns 1 to leave it alone. */
static int before_access(struct kretprobe_instance *call, struct pt_regs *regs)
{
	unsigned long nic = regs_get_kernel_argument(regs, 0);
	u32 op = regs_get_kernel_argument(regs, 1);
	u8 reg = regs_get_kernel_argument(regs, 2);
	u16 value = regs_get_kernel_argument(regs, 3);

	cmpxchg(&victim, 0, nic);
	if (cured || nic != victim)
		return 1;

	if (op == MDIC_WRITE) {
		cured = reg == MII_BMCR && (value & BMCR_RESET);
		return 1;
	}

	*(u16 *)call->data = reg == PHY_RX_ERRORS ? U16_MAX : U8_MAX;

	return reg != PHY_RX_ERRORS && reg != MII_STAT1000;
}

static int after_access(struct kretprobe_instance *call, struct pt_regs *regs)
{
	regs_set_return_value(regs,
			      regs_return_value(regs) | *(u16 *)call->data);

	return 0;
}

static struct kretprobe probe = {
	.kp.symbol_name = "wirelat_phy_access",
	.entry_handler = before_access,
	.handler = after_access,
	.data_size = sizeof(u16),
};

static int __init hung_phy_init(void)
{
	return register_kretprobe(&probe);
}
module_init(hung_phy_init);

MODULE_DESCRIPTION("Fakes a hung PHY for wirelat_82574");
MODULE_LICENSE("GPL");
