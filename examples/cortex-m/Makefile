# Runs a kernel's cases on a Cortex-M4 with 64 KB of flash and 32 KB of RAM, under qemu-system-arm.
#   make [KERNEL="adapter.c kernel.c"] [CASES=specs/]
# The default kernel is the int8 convolution that `vxcheck init c` writes.
BUILD ?= build
KERNEL ?= $(BUILD)/kernel.c
CASES ?= $(BUILD)/specs builtin:quantisation
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

# What the code and the stack leave for the cases.
BUDGET = --flash 48K --ram 24K
CROSS = arm-none-eabi-gcc -std=c99 -Os -Wall -Werror -mcpu=cortex-m4 -mthumb --specs=nano.specs -nostartfiles
QEMU = qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -nic none -semihosting

.PHONY: test
test:
	vxcheck init c --force $(BUILD) >/dev/null
	$(CC) -std=c99 -O1 -I$(BUILD) -shared -fPIC $(KERNEL) -lm -o $(BUILD)/host.so
	vxcheck export $(CASES) --format c --accepted-by lib:$(BUILD)/host.so $(BUDGET) -o $(BUILD)/cases
	failed=0; for part in $(BUILD)/cases/part_*; do \
	    $(CROSS) -DVXC_NO_MAIN -DVXC_OWN_PRINT -I$$part -T $(HERE)board.ld $(HERE)startup.c \
	        $$part/vxcheck_runner.c $(KERNEL) -lm -o $(BUILD)/$${part##*/}.elf || exit; \
	    $(QEMU) -kernel $(BUILD)/$${part##*/}.elf || failed=1; \
	done; exit $$failed
