// SPDX-License-Identifier: GPL-2.0
/* Binding to the PCI function. */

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

	wirelat_hw_get_address(wl, addr);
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

	netdev = devm_alloc_etherdev_mqs(dev, sizeof(*wl), WIRELAT_QUEUES,
					 WIRELAT_QUEUES);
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

	/* pcim_enable_device() has made the vectors a managed resource. */
	err = pci_alloc_irq_vectors(pdev, WIRELAT_VECTORS, WIRELAT_VECTORS,
				    PCI_IRQ_MSIX);
	if (err < 0)
		return dev_err_probe(dev, err, "needs %d MSI-X vectors\n",
				     WIRELAT_VECTORS);

	wirelat_adopt_address(wl);
	wirelat_netdev_init(wl);

	return register_netdev(netdev);
}

static void wirelat_remove(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);

	unregister_netdev(wl->netdev);
	cancel_work_sync(&wl->reset_work);
}

static void wirelat_shutdown(struct pci_dev *pdev)
{
	struct wirelat *wl = pci_get_drvdata(pdev);

	rtnl_lock();
	dev_close(wl->netdev);
	netif_device_detach(wl->netdev);
	rtnl_unlock();
}

static struct pci_driver wirelat_driver = {
	.name = KBUILD_MODNAME,
	.id_table = wirelat_ids,
	.probe = wirelat_probe,
	.remove = wirelat_remove,
	.shutdown = wirelat_shutdown,
};
module_pci_driver(wirelat_driver);

MODULE_DESCRIPTION("Intel 82574L driver with native XDP and AF_XDP zero-copy");
MODULE_LICENSE("GPL");
