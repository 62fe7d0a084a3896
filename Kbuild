# SPDX-License-Identifier: GPL-2.0
obj-m := timewheel.o
timewheel-y := chardev.o wheel.o
timewheel-y += $(addprefix device/,blob.o calls.o core.o ioctl.o keeping.o keyed.o line.o named.o \
				   pace.o quota.o read.o report.o user.o write.o write_text.o)
timewheel-y += $(addprefix engine/,bodies.o engine.o escapes.o events.o feed.o index.o keys.o \
				   leases.o pool.o prefetch.o query.o record.o request.o series.o \
				   settings.o table.o text.o text_event.o timers.o wall.o words.o)

subdir-ccflags-y := -I$(src) -I$(src)/include/uapi

# Probes for compat.h: $(call timewheel-probe,NAME,header,pattern)
timewheel-probe = $(shell grep -qs '$(3)' $(srctree)/include/linux/$(2) && echo -DHAVE_$(1))
subdir-ccflags-y += $(call timewheel-probe,HRTIMER_SETUP,hrtimer.h,void hrtimer_setup\>)
subdir-ccflags-y += $(call timewheel-probe,CONST_DEVNODE,device.h,devnode..const struct)
subdir-ccflags-y += $(call timewheel-probe,FIND_NEXT_BIT_WRAP,find.h,find_next_bit_wrap)
subdir-ccflags-y += $(call timewheel-probe,IOV_ITER_UBUF,uio.h,void iov_iter_ubuf\>)

obj-$(TIMEWHEEL_KUNIT) += tests/kunit/
