/* Stopping a long call. */
#ifndef TN_BASE_INTERRUPT_H
#define TN_BASE_INTERRUPT_H

#include "base/error.h"

/* Cheap enough to call between operators. It may run the user's code, so hold no lock. */
tn_error *tn_poll_interrupt(void);

#endif
