// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/load/fault.h"

bool fault_at(struct fault *fault, uint32_t line, const char *format, ...)
{
	va_list arguments;

	fault->line = line;
	va_start(arguments, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
	va_end(arguments);
	return false;
}

void fault_add(struct fault *fault, const char *format, ...)
{
	size_t used = strlen(fault->cause);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fault->cause + used, sizeof(fault->cause) - used, format, arguments);
	va_end(arguments);
}
