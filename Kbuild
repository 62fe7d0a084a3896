# SPDX-License-Identifier: GPL-2.0
obj-m := timewheel.o
timewheel-y := chardev.o read.o write.o ioctl.o text.o report.o named.o user.o \
	       timers.o query.o queue.o pace.o settings.o quota.o pool.o index.o wheel.o

subdir-ccflags-y := -I$(src) -I$(src)/include/uapi

# Probes for compat.h: $(call timewheel-probe,NAME,header,pattern)
timewheel-probe = $(shell grep -qs '$(3)' $(srctree)/include/linux/$(2) && echo -DHAVE_$(1))
subdir-ccflags-y += $(call timewheel-probe,HRTIMER_SETUP,hrtimer.h,void hrtimer_setup\>)
subdir-ccflags-y += $(call timewheel-probe,CONST_DEVNODE,device.h,devnode..const struct)

obj-$(TIMEWHEEL_KUNIT) += tests/kunit/
