/*
 * What the GPU probe tells drover: lines whose fields are parted by tabs.
 *
 *     drover-gpus 1
 *     gpu|hidden  INDEX MEMORY NODE MIG EXCLUSIVE BUSY TOKEN UUID PCI NAME
 *     note        TEXT
 *     end         LINES_BEFORE_THIS DRIVER_STATE CAUSE
 */
#pragma once

#include "drover/base/text.h"
#include "drover/machine/machine.h"

/* Appends the machine's GPUs, notes and driver state, as machine_add_gpus reads them. */
void answer_write(const Machine *machine, Text *out);
