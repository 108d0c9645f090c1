# make CMSIS_NN=path/to/CMSIS-NN test
CMSIS_NN ?= CMSIS-NN
BUILD ?= build
CFLAGS ?= -O1
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

SOURCES := $(filter-out %_f16.c %_f32.c %_flt.c,$(wildcard $(CMSIS_NN)/Source/*/*.c))
OBJECTS := $(SOURCES:$(CMSIS_NN)/Source/%.c=$(BUILD)/%.o)
COMPILE = $(CC) $(CFLAGS) -fPIC -I$(CMSIS_NN)/Include

$(BUILD)/libadapter.so: $(HERE)adapter.c $(OBJECTS)
	vxcheck init headers --force $(BUILD) >/dev/null
	$(COMPILE) -std=c99 -Wall -Werror -I$(BUILD) -shared $^ -o $@

$(BUILD)/%.o: $(CMSIS_NN)/Source/%.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

.PHONY: test
test: $(BUILD)/libadapter.so
	vxcheck run builtin:tflite -e lib:$< --profile tflite --known-failures $(HERE)known-failures.yaml
