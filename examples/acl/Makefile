# make test [K=laplacian], on Debian 12 with g++-aarch64-linux-gnu and qemu-user
BUILD ?= build
ACL ?= $(BUILD)/acl
CROSS ?= aarch64-linux-gnu-
RUN ?= qemu-aarch64 -cpu cortex-a72
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

INCLUDE := $(ACL)/usr/include/aarch64-linux-gnu
LIB := $(ACL)/usr/lib/aarch64-linux-gnu
OBJECTS := $(addprefix $(BUILD)/,layers.o images.o adapter.o vxcheck_main.o)
CHECK = -e 'exec:$(RUN) $(BUILD)/adapter' --lower --profile acl --known-failures $(HERE)known-failures.yaml

# Static, so that the one file runs on any board, and starts quickly under qemu.
$(BUILD)/adapter: $(OBJECTS)
	$(CROSS)g++ -static -pthread $^ -L$(LIB) -larm_compute-static -larm_compute_core-static -o $@

$(BUILD)/%.o: $(HERE)%.cpp $(HERE)adapter.h $(BUILD)/vxcheck_main.c | $(INCLUDE)
	$(CROSS)g++ -std=c++17 -Wall -Werror -I$(BUILD) -isystem $(INCLUDE) -c $< -o $@

$(BUILD)/vxcheck_main.o: $(BUILD)/vxcheck_main.c
	$(CROSS)gcc -std=c99 -O2 -c $< -o $@

$(BUILD)/vxcheck_main.c:
	vxcheck init headers --force $(BUILD) >/dev/null

$(INCLUDE):
	$(HERE)unpack-debian $(ACL) bookworm arm64 libarm-compute-dev

.PHONY: test
test: $(BUILD)/adapter
	vxcheck run builtin: $(if $(K),-k '$(K)') $(CHECK)
