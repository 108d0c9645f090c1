/* The cases of a bare-metal export, and the runner that checks them. It needs no file system and no heap. */
#ifndef VXCHECK_RUNNER_H
#define VXCHECK_RUNNER_H

#include "vxcheck.h"

/* Runs every case and prints a line for each. Returns 0 if some passed and none failed, 1 if one failed, and 3 if
 * nothing was checked. Define VXC_NO_MAIN to call it from a main of your own. */
int vxc_run_all(void);

/* Where the report goes: stdout, unless you define VXC_OWN_PRINT and supply this, for a UART say. */
void vxc_print(const char *text);

#endif
