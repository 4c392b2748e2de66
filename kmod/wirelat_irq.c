// SPDX-License-Identifier: GPL-2.0
/* MSI-X: a vector for each ring, and one for the link.
 *
 * A ring's vector clears and masks its own cause as it fires, and the poll
 * unmasks it. ICR is never read: that would clear the other vectors' causes
 * too, and lose their interrupts.
 */

#include <linux/interrupt.h>

#include "wirelat.h"
#include "wirelat_trace.h"

/* Nobody waits for a completion, so those may gather. RX is not throttled. */
#define WIRELAT_TX_IRQ_GAP_NS (50 * NSEC_PER_USEC)

/* Any of these raises WL_INT_OTHER, masked or not. */
#define WIRELAT_OTHER_CAUSES                                                \
	(WL_INT_LSC | WL_INT_RXO | WL_INT_MDAC | WL_INT_SRPD | WL_INT_ACK | \
	 WL_INT_MNG)

static irqreturn_t wirelat_rx_irq(int irq, void *data)
{
	struct wirelat_queue *q = data;

	if (!napi_schedule_prep(&q->rx.napi))
		return IRQ_HANDLED;

	/* The ring is ours until the poll is scheduled. */
	if (trace_wirelat_rx_irq_enabled())
		trace_wirelat_rx_irq(q->wl->netdev, q->index,
				     wirelat_rx_completed_seq(&q->rx));
	__napi_schedule_irqoff(&q->rx.napi);

	return IRQ_HANDLED;
}

static irqreturn_t wirelat_tx_irq(int irq, void *data)
{
	struct wirelat_queue *q = data;

	napi_schedule_irqoff(&q->tx.napi);

	return IRQ_HANDLED;
}

static irqreturn_t wirelat_link_irq(int irq, void *data)
{
	struct wirelat *wl = data;

	if (!READ_ONCE(wl->running))
		return IRQ_HANDLED;

	/* The work unmasks the vector, so RX overruns cannot make it storm. */
	wirelat_write(wl, WL_ICR, WL_INT_OTHER | WIRELAT_OTHER_CAUSES);
	mod_delayed_work(system_wq, &wl->link_work, 0);

	return IRQ_HANDLED;
}

static void *wirelat_irq_data(struct wirelat *wl, int vector)
{
	if (vector == WIRELAT_LINK_VECTOR)
		return wl;

	return &wl->queues[vector / 2];
}

static int wirelat_irq_request_vector(struct wirelat *wl, int vector)
{
	const size_t size = sizeof(wl->irq_names[vector]);
	char *name = wl->irq_names[vector];
	int queue = vector / 2;
	irq_handler_t handler;

	if (vector == WIRELAT_LINK_VECTOR) {
		handler = wirelat_link_irq;
		snprintf(name, size, "%s-link", wl->netdev->name);
	} else if (vector == WIRELAT_RX_VECTOR(queue)) {
		handler = wirelat_rx_irq;
		snprintf(name, size, "%s-rx-%d", wl->netdev->name, queue);
	} else {
		handler = wirelat_tx_irq;
		snprintf(name, size, "%s-tx-%d", wl->netdev->name, queue);
	}

	return request_irq(pci_irq_vector(wl->pdev, vector), handler, 0, name,
			   wirelat_irq_data(wl, vector));
}

static void wirelat_irq_free_vectors(struct wirelat *wl, int count)
{
	while (count--)
		free_irq(pci_irq_vector(wl->pdev, count),
			 wirelat_irq_data(wl, count));
}

int wirelat_irq_request(struct wirelat *wl)
{
	for (int vector = 0; vector < WIRELAT_VECTORS; vector++) {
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
	wirelat_irq_free_vectors(wl, WIRELAT_VECTORS);
}

/* Routes the causes to their vectors, and leaves them all masked. */
void wirelat_irq_configure(struct wirelat *wl)
{
	u32 ivar = WL_IVAR_OTHER(WIRELAT_LINK_VECTOR) | WL_IVAR_TX_EVERY_WB;
	u32 ring_causes = 0;

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		ivar |= WL_IVAR_RXQ(i, WIRELAT_RX_VECTOR(i)) |
			WL_IVAR_TXQ(i, WIRELAT_TX_VECTOR(i));
		ring_causes |= WL_INT_RXQ(i) | WL_INT_TXQ(i);
		wirelat_write(wl, WL_EITR(WIRELAT_RX_VECTOR(i)), 0);
		wirelat_write(wl, WL_EITR(WIRELAT_TX_VECTOR(i)),
			      WIRELAT_TX_IRQ_GAP_NS / WL_EITR_UNIT_NS);
	}

	wirelat_write(wl, WL_ITR, 0);
	wirelat_write(wl, WL_IVAR, ivar);
	wirelat_write(wl, WL_EIAC, ring_causes);
	wirelat_write(wl, WL_IAM, ring_causes | WL_INT_OTHER);
	wirelat_modify(wl, WL_CTRL_EXT, WL_CTRL_EXT_IAME,
		       WL_CTRL_EXT_EIAME | WL_CTRL_EXT_PBA_SUPPORT);
	wirelat_write(wl, WL_ICR, WL_INT_ALL);
}
