CFLAGS = -std=c99 -O2 -Wall

all: libkernel.so kernel

# vxcheck run -e lib:./libkernel.so
libkernel.so: kernel.c vxcheck.h
	$(CC) $(CFLAGS) -shared -fPIC kernel.c -lm -o $@

# vxcheck run -e exec:./kernel
kernel: kernel.c vxcheck_main.c vxcheck.h vxcheck_guard.h vxcheck_pages.h
	$(CC) $(CFLAGS) kernel.c vxcheck_main.c -lm -o $@
