/* SPDX-License-Identifier: MIT */
/* JSON Lines, or an array. Each object is a row, and the names of its fields are its header. */
#ifndef CLI_LOAD_OBJECTS_H
#define CLI_LOAD_OBJECTS_H

#include "cli/load/sheet.h"

bool looks_like_json(const char *text);
bool read_objects(const char *text, struct sheet *sheet, struct fault *fault);

#endif
