// SPDX-License-Identifier: MIT
/* load: set timers from a table. */
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/table.h"
#include "cli/loading.h"
#include "cli/messages.h"

static void print_outcome(const struct invocation *call, size_t timers, unsigned int heading_rows)
{
	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", timers);
		report_number(report, "heading_rows", heading_rows);
		report_print(report);
		return;
	}
	printf("set %zu timer%s", timers, plural(timers));
	if (heading_rows)
		printf(", skipping %u heading row%s", heading_rows, plural(heading_rows));
	putchar('\n');
}

static int run_load(const struct invocation *call)
{
	unsigned int heading_rows = 0;
	struct batch batch = {};
	struct fault fault;
	struct input input;

	input_open(&input, call->operands[0]);
	input_close(&input, table_read(input.file, &batch, &heading_rows, &fault), &fault);
	batch_sort_by_deadline(&batch);
	set_all(call, &batch);
	print_outcome(call, batch.count, heading_rows);
	batch_free(&batch);
	return 0;
}

const struct command load_command = {
	.name = "load",
	.usage = "FILE",
	.purpose = "Set timers from rows of id,when[,every[,data]]; - is standard input.",
	.example = "-w orders load unpaid.csv",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_load,
};
