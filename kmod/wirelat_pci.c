// SPDX-License-Identifier: GPL-2.0
/* The PCI function: binding, power management and error recovery. */

#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "wirelat.h"

#define WIRELAT_BAR 0

/* These match only through driver_override, and there is no
 * MODULE_DEVICE_TABLE(): the module never takes a NIC from e1000e by itself.
 */
static const struct pci_device_id wirelat_ids[] = {
	{ PCI_DEVICE_DRIVER_OVERRIDE(PCI_VENDOR_ID_INTEL, WL_DEVICE_82574L,
				     1) },
	{ PCI_DEVICE_DRIVER_OVERRIDE(PCI_VENDOR_ID_INTEL, WL_DEVICE_82574LA,
				     1) },
	{}
};

/* The part drops off the bus or hangs its transmitter in L0s and L1. */
static void wirelat_disable_aspm(struct pci_dev *pdev)
{
	/* The core refuses where the firmware keeps control of ASPM. */
	pci_disable_link_state(pdev, PCIE_LINK_STATE_L0S | PCIE_LINK_STATE_L1);
	pcie_capability_clear_word(pdev, PCI_EXP_LNKCTL, PCI_EXP_LNKCTL_ASPMC);
	if (pci_upstream_bridge(pdev))
		pcie_capability_clear_word(pci_upstream_bridge(pdev),
					   PCI_EXP_LNKCTL,
					   PCI_EXP_LNKCTL_ASPMC);
}

static void wirelat_adopt_address(struct wirelat *wl)
{
	u8 addr[ETH_ALEN];

	wirelat_filter_get_address(wl, addr);
	if (is_valid_ether_addr(addr)) {
		eth_hw_addr_set(wl->netdev, addr);
		return;
	}

	pci_warn(wl->pdev, "no valid address in the NVM, using a random one\n");
	eth_hw_addr_random(wl->netdev);
}

static int wirelat_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct net_device *netdev;
	struct wirelat *wl;
	int err;

	/* driver_override offers us any device at all, under a wildcard ID. */
	if (id->vendor == PCI_ANY_ID)
		return dev_err_probe(dev, -ENODEV, "not an 82574L\n");

	wirelat_disable_aspm(pdev);

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	err = pcim_iomap_regions(pdev, BIT(WIRELAT_BAR), KBUILD_MODNAME);
	if (err)
		return err;

	err = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (err)
		return err;

	netdev = devm_alloc_etherdev_mqs(dev, sizeof(*wl), WL_QUEUES,
					 WL_QUEUES);
	if (!netdev)
		return -ENOMEM;

	SET_NETDEV_DEV(netdev, dev);
	wl = netdev_priv(netdev);
	wl->netdev = netdev;
	wl->pdev = pdev;
	wl->regs = pcim_iomap_table(pdev)[WIRELAT_BAR];
	pci_set_drvdata(pdev, wl);

	/* Stop what an earlier owner left running before allowing DMA. */
	err = wirelat_hw_reset(wl);
	if (err)
		return err;

	pci_set_master(pdev);

	err = wirelat_irq_alloc(wl);
	if (err)
		return dev_err_probe(dev, err, "no interrupt\n");

	wirelat_adopt_address(wl);
	err = wirelat_netdev_init(wl);
	if (err)
		return err;

	/* For wirelat_slot_reset(). */
	pci_save_state(pdev);

	return register_netdev(netdev);
}

static void wirelat_remove(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);

	unregister_netdev(wl->netdev);
	cancel_work_sync(&wl->reset_work);
}

/* Ends all use of the NIC. The interface keeps its settings and its sockets. */
static void wirelat_detach(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);

	rtnl_lock();
	netif_device_detach(wl->netdev);
	wirelat_stop(wl);
	wirelat_link_set_down(wl);
	wl->suspended = true;
	rtnl_unlock();
}

/* Takes the NIC into use again, whatever state it has kept. */
static int wirelat_attach(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);
	int err;

	wirelat_disable_aspm(pdev);

	rtnl_lock();
	/* Recovery can also resume a device to which it reported no error. */
	wirelat_stop(wl);
	err = wirelat_hw_reset(wl);
	if (!err) {
		pci_set_master(pdev);
		/* Restoring has used up the state that was saved. */
		pci_save_state(pdev);
		wl->suspended = false;
		wirelat_start(wl);
		netif_device_attach(wl->netdev);
	}
	rtnl_unlock();

	return err;
}

static int wirelat_suspend(struct device *dev)
{
	wirelat_detach(to_pci_dev(dev));

	return 0;
}

static int wirelat_resume(struct device *dev)
{
	return wirelat_attach(to_pci_dev(dev));
}

static DEFINE_SIMPLE_DEV_PM_OPS(wirelat_pm_ops, wirelat_suspend,
				wirelat_resume);

static pci_ers_result_t wirelat_error_detected(struct pci_dev *pdev,
					       pci_channel_state_t state)
{
	wirelat_detach(pdev);

	return state == pci_channel_io_perm_failure ?
		       PCI_ERS_RESULT_DISCONNECT :
		       PCI_ERS_RESULT_NEED_RESET;
}

static pci_ers_result_t wirelat_slot_reset(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);

	pci_restore_state(pdev);

	return wirelat_read(wl, WL_STATUS) == U32_MAX ?
		       PCI_ERS_RESULT_DISCONNECT :
		       PCI_ERS_RESULT_RECOVERED;
}

/* A failure has been logged, and leaves the interface detached. */
static void wirelat_recovered(struct pci_dev *pdev)
{
	wirelat_attach(pdev);
}

static const struct pci_error_handlers wirelat_error_handlers = {
	.error_detected = wirelat_error_detected,
	.slot_reset = wirelat_slot_reset,
	.resume = wirelat_recovered,
	.reset_prepare = wirelat_detach,
	.reset_done = wirelat_recovered,
};

static struct pci_driver wirelat_driver = {
	.name = KBUILD_MODNAME,
	.id_table = wirelat_ids,
	.probe = wirelat_probe,
	.remove = wirelat_remove,
	.shutdown = wirelat_detach,
	.driver.pm = pm_sleep_ptr(&wirelat_pm_ops),
	.err_handler = &wirelat_error_handlers,
};
module_pci_driver(wirelat_driver);

MODULE_DESCRIPTION("Intel 82574L driver with native XDP and AF_XDP zero-copy");
MODULE_LICENSE("GPL");
