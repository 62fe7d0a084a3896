/* SPDX-License-Identifier: MIT */
/* Why a file was refused. */
#ifndef CLI_LOAD_FAULT_H
#define CLI_LOAD_FAULT_H

#include <stdbool.h>
#include <stdint.h>

struct fault {
	uint32_t line;	/* 0 if it is the file as a whole */
	char cause[512];
};

/* Returns false, for the caller to pass on. */
bool fault_at(struct fault *fault, uint32_t line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Goes on where the cause ended. */
void fault_add(struct fault *fault, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
