# SPDX-License-Identifier: GPL-2.0
obj-m := timewheel.o
timewheel-y := chardev.o wheel.o
timewheel-y += $(addprefix device/,alloc.o blob.o calls.o hold.o ioctl.o ioctl_fetch.o \
				   ioctl_submit.o keeper_link.o lifetime.o line.o named.o pace.o \
				   questions.o quota.o read.o submit.o sysfs.o user.o write.o \
				   write_text.o)
timewheel-y += $(addprefix engine/,apply.o bodies.o directory.o engine.o escapes.o events.o \
				   failures.o feed.o figures.o index.o keeper_state.o key.o leases.o \
				   memory.o pool.o prefetch.o query.o record.o request.o running.o \
				   selection.o series.o settings.o sweep.o text.o text_event.o \
				   throttle.o tuning.o waiting.o wall.o words.o)

subdir-ccflags-y := -I$(src) -I$(src)/include/uapi

# Probes for compat.h: $(call timewheel-probe,NAME,header,pattern)
timewheel-probe = $(shell grep -qs '$(3)' $(srctree)/include/linux/$(2) && echo -DHAVE_$(1))
subdir-ccflags-y += $(call timewheel-probe,HRTIMER_SETUP,hrtimer.h,void hrtimer_setup\>)
subdir-ccflags-y += $(call timewheel-probe,CONST_DEVNODE,device.h,devnode..const struct)
subdir-ccflags-y += $(call timewheel-probe,FIND_NEXT_BIT_WRAP,find.h,find_next_bit_wrap)
subdir-ccflags-y += $(call timewheel-probe,IOV_ITER_UBUF,uio.h,void iov_iter_ubuf\>)

obj-$(TIMEWHEEL_KUNIT) += tests/kunit/
