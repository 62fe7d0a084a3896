// SPDX-License-Identifier: MIT
#include "cli/load/cells.h"
#include "cli/load/exported_numbers.h"
#include "cli/load/free_text.h"
#include "cli/load/timing.h"

/* The request that a row is becoming, and what that points to. */
struct draft {
	struct timewheel_job_request request;
	char *key, *payload;
	struct timewheel_calendar *calendar;
};

static const char *read_period(const struct sheet *sheet, const char *text,
			       struct timewheel_job_request *request)
{
	g_autofree char *in_ns = role_has_name(&sheet->found.columns, ROLE_EVERY, "period_ns") ?
				 g_strconcat(text, "ns", NULL) : NULL;
	const char *fault = parse_duration(in_ns ?: text, &request->period_ns);

	if (!fault && request->cron && request->period_ns)
		return "is beside a rule, which takes no period";
	return fault;
}

/* Of a role that does not bear on when the row is first due. */
static bool read_cell(const struct sheet *sheet, const struct row *row, enum role role,
		      struct draft *draft, struct fault *fault)
{
	unsigned int column = sheet->found.columns.of[role];
	const char *text = row_value(row, column), *cause = NULL;

	if (role == ROLE_ID)
		cause = read_key(sheet, row, &draft->request, &draft->key);
	else if (role == ROLE_PAYLOAD)
		cause = read_payload(sheet, row, &draft->request, &draft->payload);
	else if (*text && role == ROLE_EVERY)
		cause = read_period(sheet, text, &draft->request);
	else if (*text)
		cause = parse_exported_number(text, &draft->request.data);
	if (!cause)
		return true;
	fault_at(fault, row->line, "%s '%.60s' %s", role_name(role), row->cells[column].text ?: "",
		 cause);
	if (role == ROLE_ID || role == ROLE_PAYLOAD || sheet->choices.names[role])
		return false;
	if (!sheet->found.columns.by_name)
		fault_add(fault, "; with no header the columns are id,when,every,data");
	fault_add(fault, "; use --payload-column %u if this is the payload, or --%s-column '' to "
		  "ignore it", column + 1, role_name(role));
	return false;
}

/* As the third is under "id,when,,data". The row numbers of pandas come before the id. */
static bool may_be_meant_by_place(const struct sheet *sheet, unsigned int column)
{
	const struct columns *columns = &sheet->found.columns;

	return columns->by_name && !*columns->names[column] && column > columns->of[ROLE_ID] &&
	       !sheet->choices.names[ROLE_EVERY];
}

static bool check_columns(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	struct columns *columns = &sheet->found.columns;

	for (unsigned int column = 0; column < row->count; column++) {
		if (!*row_value(row, column))
			continue;
		columns->filled[column] = true;
		if (role_of(columns, column) != NR_ROLES)
			continue;
		/* Past the header's end, a stray separator may have shifted the row. */
		if (column >= columns->width)
			return fault_at(fault, row->line, "'%.60s' in column %u has no meaning, as "
					"%s; quote a cell that holds a separator, or give that "
					"number to --every-column, --data-column or "
					"--payload-column", row->cells[column].text, column + 1,
					columns->by_name ? "the header ends before it" :
					"there is no header");
		if (may_be_meant_by_place(sheet, column))
			return fault_at(fault, row->line, "'%.60s' is in column %u, which has no "
					"name; give that number to --every-column or "
					"--data-column, or ignore it with --every-column ''",
					row->cells[column].text, column + 1);
	}
	return true;
}

static void count_key(struct sheet *sheet, const struct row *row, const char *key)
{
	if (key[strspn(key, DIGITS)]) {
		sheet->found.words++;
		sheet->found.first_word_line = sheet->found.first_word_line ?: row->line;
	}
}

bool add_row(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	struct draft draft = { .request.op = TIMEWHEEL_OP_SET };
	bool sound = read_cell(sheet, row, ROLE_ID, &draft, fault) &&
		     read_timing(sheet, row, &draft.request, &draft.calendar, fault) &&
		     read_cell(sheet, row, ROLE_EVERY, &draft, fault) &&
		     read_cell(sheet, row, ROLE_DATA, &draft, fault) &&
		     read_cell(sheet, row, ROLE_PAYLOAD, &draft, fault) &&
		     check_columns(sheet, row, fault) &&
		     schedule_add(&sheet->found.schedule, draft.request, row->line, fault);

	if (sound)
		count_key(sheet, row, draft.request.key);
	g_free(draft.key);
	g_free(draft.payload);
	timewheel_calendar_free(draft.calendar);
	return sound;
}
