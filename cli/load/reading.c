// SPDX-License-Identifier: MIT
#include "cli/load/objects.h"
#include "cli/load/reading.h"
#include "cli/load/table.h"
#include "cli/load/text.h"
#include "program/messages.h"

static bool read_once(const char *text, struct sheet *sheet, struct fault *fault)
{
	bool sound;

	schedule_free(&sheet->found.schedule);
	sheet->found = (struct findings){ .is_json = looks_like_json(text) };
	schedule_init(&sheet->found.schedule);
	sound = (sheet->found.is_json ? read_objects : read_table)(text, sheet, fault);
	end_progress();
	return sound;
}

bool read_sheet(FILE *file, struct sheet *sheet, struct fault *fault)
{
	g_autofree char *text = text_read(file, fault);
	bool is_blank;

	schedule_init(&sheet->found.schedule);
	if (!text)
		return false;
	is_blank = !text[strspn(text, " \t\r\n")];
	if (sheet->skipped_lines)
		text_skip_lines(text, sheet->skipped_lines);
	sheet->may_pass_dates = true;
	if (!read_once(text, sheet, fault))
		return false;
	sheet->may_pass_dates = false;
	if (sheet->passed_a_date && !read_once(text, sheet, fault))
		return false;
	return timers_in(sheet) || is_blank || sheet->may_be_empty ||
	       fault_at(fault, 0, "it has no rows of timers; if an export may be empty, use "
			"--allow-empty");
}
