/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

/* Only for a power of two, which the kernel aligns to its size. */
#define kmalloc(bytes, ...)	aligned_alloc(bytes, bytes)
#define kfree			free
