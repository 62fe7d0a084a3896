// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "cli.h"

/* Bytes beyond ASCII are escaped one by one, so that even bad UTF-8 makes valid JSON. */
void print_json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at == '"' || *at == '\\')
			printf("\\%c", *at);
		else if (*at < ' ' || *at > '~')
			printf("\\u%04x", *at);
		else
			putchar(*at);
	}
	putchar('"');
}
