// SPDX-License-Identifier: GPL-2.0
/* Interrupts.
 *
 * MSI-X gives each ring a vector, and the link the last one. A ring's vector
 * clears and masks its own cause as it fires, and the poll unmasks it. ICR is
 * never read: that would clear the other vectors' causes too, and lose them.
 *
 * MSI and INTx have one vector, and know only one queue pair.
 */

#include <linux/interrupt.h>
#include <linux/module.h>

#include "wirelat.h"
#include "wirelat_trace.h"

enum wirelat_irq_mode {
	WIRELAT_IRQ_INTX,
	WIRELAT_IRQ_MSI,
	WIRELAT_IRQ_MSIX,
};

static unsigned int irq_mode = WIRELAT_IRQ_MSIX;
module_param(irq_mode, uint, 0644);
MODULE_PARM_DESC(irq_mode,
		 "Best kind of interrupt to try: 0 INTx, 1 MSI, 2 MSI-X");

#define WIRELAT_RX_VECTOR(q) (2 * (q))
#define WIRELAT_TX_VECTOR(q) (2 * (q) + 1)
#define WIRELAT_MIN_VECTORS  3

/* Any of these raises WL_INT_OTHER, masked or not. */
#define WIRELAT_OTHER_CAUSES                                                \
	(WL_INT_LSC | WL_INT_RXO | WL_INT_MDAC | WL_INT_SRPD | WL_INT_ACK | \
	 WL_INT_MNG)

#define WIRELAT_SINGLE_RING_CAUSES (WL_INT_RXT0 | WL_INT_TXDW)

static int wirelat_link_vector(const struct wirelat *wl)
{
	return wl->pdev->msix_enabled ? 2 * wl->max_queues : 0;
}

static void wirelat_irq_poll_rx(struct wirelat_queue *q)
{
	if (!napi_schedule_prep(&q->rx.napi))
		return;

	/* The ring is ours until the poll is scheduled. */
	if (trace_wirelat_rx_irq_enabled())
		trace_wirelat_rx_irq(q->wl->netdev, q->index,
				     wirelat_rx_completed_seq(&q->rx));
	__napi_schedule_irqoff(&q->rx.napi);
}

static irqreturn_t wirelat_rx_irq(int irq, void *data)
{
	struct wirelat_queue *q = data;

	/* Of a shared vector's two causes, only one may have masked itself. */
	if (!READ_ONCE(q->tx.cause))
		wirelat_write(q->wl, WL_IMC, READ_ONCE(q->rx.causes));
	wirelat_irq_poll_rx(q);

	return IRQ_HANDLED;
}

/* While a socket busy-polls, the vector stays masked. */
void wirelat_irq_unmask_tx(struct wirelat_queue *q)
{
	if (!READ_ONCE(q->rx.polling))
		wirelat_write(q->wl, WL_IMS, READ_ONCE(q->tx.cause));
}

static irqreturn_t wirelat_tx_irq(int irq, void *data)
{
	struct wirelat_queue *q = data;

	if (wirelat_tx_needs_poll(q))
		napi_schedule_irqoff(&q->tx.napi);
	else
		wirelat_irq_unmask_tx(q);

	return IRQ_HANDLED;
}

static void wirelat_irq_check_link(struct wirelat *wl)
{
	if (READ_ONCE(wl->running))
		mod_delayed_work(system_wq, &wl->link.work, 0);
}

static irqreturn_t wirelat_link_irq(int irq, void *data)
{
	struct wirelat *wl = data;

	/* The work unmasks the vector, so RX overruns cannot make it storm. */
	wirelat_write(wl, WL_IMC, WL_INT_OTHER);
	wirelat_write(wl, WL_ICR, WL_INT_OTHER | WIRELAT_OTHER_CAUSES);
	wirelat_irq_check_link(wl);

	return IRQ_HANDLED;
}

static irqreturn_t wirelat_single_irq(int irq, void *data)
{
	struct wirelat *wl = data;
	u32 causes = wirelat_read(wl, WL_ICR);

	/* A NIC that is asleep or gone reads as all ones. */
	if (causes == U32_MAX ||
	    !(causes & (WIRELAT_SINGLE_RING_CAUSES | WL_INT_LSC)))
		return IRQ_RETVAL(wl->pdev->msi_enabled);

	/* Reading may have cleared masked causes, so those count too. */
	if (causes & WIRELAT_SINGLE_RING_CAUSES) {
		wirelat_write(wl, WL_IMC, WIRELAT_SINGLE_RING_CAUSES);
		wirelat_irq_poll_rx(&wl->queues[0]);
	}
	if (causes & WL_INT_LSC)
		wirelat_irq_check_link(wl);

	return IRQ_HANDLED;
}

/* Settles the kind of interrupt, and with it the number of queues. The vectors
 * are a managed resource, by pcim_enable_device().
 */
int wirelat_irq_alloc(struct wirelat *wl)
{
	unsigned int mode = READ_ONCE(irq_mode);
	int count = -ENOSPC;

	if (mode > WIRELAT_IRQ_MSIX)
		return dev_err_probe(&wl->pdev->dev, -EINVAL,
				     "irq_mode must be 0, 1 or 2\n");

	if (mode == WIRELAT_IRQ_MSIX)
		count = pci_alloc_irq_vectors(wl->pdev, WIRELAT_MIN_VECTORS,
					      WIRELAT_MAX_VECTORS,
					      PCI_IRQ_MSIX);
	if (count > 0) {
		wl->max_queues = (count - 1) / 2;
		return 0;
	}

	wl->max_queues = 1;
	count = pci_alloc_irq_vectors(wl->pdev, 1, 1,
				      PCI_IRQ_INTX | (mode >= WIRELAT_IRQ_MSI ?
							      PCI_IRQ_MSI :
							      0));

	return min(count, 0);
}

static void *wirelat_irq_data(struct wirelat *wl, int vector)
{
	if (vector == wirelat_link_vector(wl))
		return wl;

	return &wl->queues[vector / 2];
}

static int wirelat_irq_request_vector(struct wirelat *wl, int vector)
{
	const size_t size = sizeof(wl->irq_names[vector]);
	char *name = wl->irq_names[vector];
	unsigned long flags = 0;
	int queue = vector / 2;
	irq_handler_t handler;

	if (!wl->pdev->msix_enabled) {
		handler = wirelat_single_irq;
		flags = wl->pdev->msi_enabled ? 0 : IRQF_SHARED;
		strscpy(name, wl->netdev->name, size);
	} else if (vector == wirelat_link_vector(wl)) {
		handler = wirelat_link_irq;
		snprintf(name, size, "%s-link", wl->netdev->name);
	} else if (vector == WIRELAT_RX_VECTOR(queue)) {
		handler = wirelat_rx_irq;
		snprintf(name, size, "%s-rx-%d", wl->netdev->name, queue);
	} else {
		handler = wirelat_tx_irq;
		snprintf(name, size, "%s-tx-%d", wl->netdev->name, queue);
	}

	return request_irq(pci_irq_vector(wl->pdev, vector), handler, flags,
			   name, wirelat_irq_data(wl, vector));
}

static void wirelat_irq_free_vectors(struct wirelat *wl, int count)
{
	while (count--)
		free_irq(pci_irq_vector(wl->pdev, count),
			 wirelat_irq_data(wl, count));
}

/* Requests even the vectors that are not in use, so a restart needs none. */
int wirelat_irq_request(struct wirelat *wl)
{
	for (int vector = 0; vector <= wirelat_link_vector(wl); vector++) {
		int err = wirelat_irq_request_vector(wl, vector);

		if (err) {
			wirelat_irq_free_vectors(wl, vector);
			return err;
		}
	}

	return 0;
}

void wirelat_irq_free(struct wirelat *wl)
{
	wirelat_irq_free_vectors(wl, wirelat_link_vector(wl) + 1);
}

static u32 wirelat_irq_interval(u32 usecs)
{
	return DIV_ROUND_UP(usecs * NSEC_PER_USEC, WL_ITR_UNIT_NS);
}

void wirelat_irq_throttle(struct wirelat *wl)
{
	u32 rx = wirelat_irq_interval(wl->rx_usecs);
	u32 tx = wirelat_irq_interval(wl->tx_usecs);

	wirelat_write(wl, WL_ITR, wl->pdev->msix_enabled ? 0 : rx);
	for (int i = 0; i < wl->max_queues; i++) {
		wirelat_write(wl, WL_EITR(WIRELAT_RX_VECTOR(i)), rx);
		wirelat_write(wl, WL_EITR(WIRELAT_TX_VECTOR(i)), tx);
	}
}

/* Decides which poll answers which cause. Returns the queue's part of IVAR. */
static u32 wirelat_irq_route_queue(struct wirelat_queue *q)
{
	u32 rx = WL_INT_RXQ(q->index), tx = WL_INT_TXQ(q->index);
	int tx_vector, rx_vector = WIRELAT_RX_VECTOR(q->index);
	struct wirelat *wl = q->wl;
	bool shared = wirelat_shares_vectors(wl);

	if (!wl->pdev->msix_enabled) {
		rx = WL_INT_RXT0;
		tx = WL_INT_TXDW;
	}

	/* A socket that prefers busy polling sends by running the RX poll. */
	q->rx.serves_tx = shared || q->rx.xsk_pool;
	WRITE_ONCE(q->rx.causes, q->rx.serves_tx ? rx | tx : rx);
	WRITE_ONCE(q->tx.cause, shared ? 0 : tx);

	tx_vector = shared ? rx_vector : WIRELAT_TX_VECTOR(q->index);
	wirelat_napi_set_irq(&q->rx.napi, pci_irq_vector(wl->pdev, rx_vector));
	wirelat_napi_set_irq(&q->tx.napi,
			     shared ? -1 : pci_irq_vector(wl->pdev, tx_vector));

	return WL_IVAR_RXQ(q->index, rx_vector) |
	       WL_IVAR_TXQ(q->index, tx_vector);
}

/* Routes the causes to their vectors, and leaves them all masked. */
void wirelat_irq_configure(struct wirelat *wl)
{
	u32 ivar = WL_IVAR_OTHER(wirelat_link_vector(wl)) | WL_IVAR_TX_EVERY_WB;
	u32 msix_only = WL_CTRL_EXT_EIAME | WL_CTRL_EXT_PBA_SUPPORT;
	bool msix = wl->pdev->msix_enabled;
	u32 ring_causes = 0;

	for (int i = 0; i < wl->queue_count; i++) {
		ivar |= wirelat_irq_route_queue(&wl->queues[i]);
		ring_causes |= WL_INT_RXQ(i) | WL_INT_TXQ(i);
	}

	wirelat_irq_throttle(wl);
	wirelat_write(wl, WL_IVAR, msix ? ivar : 0);
	wirelat_write(wl, WL_EIAC, msix ? ring_causes : 0);
	wirelat_write(wl, WL_IAM, msix ? ring_causes | WL_INT_OTHER : 0);
	wirelat_modify(wl, WL_CTRL_EXT, WL_CTRL_EXT_IAME | msix_only,
		       msix ? msix_only : 0);
	wirelat_write(wl, WL_ICR, WL_INT_ALL);
}

void wirelat_irq_unmask_link(struct wirelat *wl)
{
	wirelat_write(wl, WL_IMS,
		      WL_INT_LSC | (wl->pdev->msix_enabled ? WL_INT_OTHER : 0));
}

void wirelat_irq_sync_link(struct wirelat *wl)
{
	synchronize_irq(pci_irq_vector(wl->pdev, wirelat_link_vector(wl)));
}
