// SPDX-License-Identifier: MIT
#include <json-c/json.h>

#include "cli/load/cells.h"
#include "cli/load/objects.h"
#include "cli/load/text.h"
#include "program/messages.h"

#define BLANKS		" \t\r\n"
/* Room for the longest payload, with each of its bytes written as an escape. */
#define OBJECT_MAX_BYTES	(1 << 20)

struct objects {
	const char *next, *end;
	uint32_t line;			/* that .next is on */
	struct json_tokener *tokener;
	/* The latest object whose fields were not those of the one before, and its names. */
	struct json_object *model;
	struct row header;
};

bool looks_like_json(const char *text)
{
	const char *first = text + strspn(text, BLANKS);
	const char *second = *first ? first + 1 + strspn(first + 1, BLANKS) : first;

	return *second && ((*first == '{' && strchr("\"}", *second)) ||
			   (*first == '[' && strchr("{[]", *second)));
}

static void advance(struct objects *objects, size_t size)
{
	while (size--)
		objects->line += ends_line(objects->next++);
}

/* Skips blanks, and then @character if that is next. */
static bool take(struct objects *objects, char character)
{
	advance(objects, strspn(objects->next, BLANKS));
	if (*objects->next != character)
		return false;
	advance(objects, !!character);
	return true;
}

/* json-c keeps only the last field of a name, and a join in SQL gives several. */
static int count_fields(const char *at, const char *end)
{
	bool in_string = false;
	int depth = 0, count = 0;

	for (; at < end; at++) {
		if (*at == '"')
			in_string = !in_string;
		else if (in_string)
			at += *at == '\\';
		else if (*at == ':')
			count += depth == 1;
		else
			depth += (*at == '{') - (*at == '}');
	}
	return count;
}

/* json-c reads an integer that is too big as the nearest that it can hold. */
static bool was_clipped(const struct cell *cell, const char *source, size_t size)
{
	static const char *const limits[] = { "18446744073709551615", "-9223372036854775808" };

	for (size_t i = 0; cell->kind != CELL_STRING && i < G_N_ELEMENTS(limits); i++)
		if (strstr(cell->text, limits[i]) && !g_strstr_len(source, (gssize)size, limits[i]))
			return true;
	return false;
}

static struct cell cell_of(struct json_object *value)
{
	const int compactly = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
	enum json_type type = json_object_get_type(value);
	const char *text;

	if (type == json_type_null)
		return (struct cell){ "", "", .kind = CELL_STRING };
	if (type == json_type_string) {
		text = json_object_get_string(value);
		return (struct cell){ text, text, json_object_get_string_len(value), CELL_STRING };
	}
	text = json_object_to_json_string_ext(value, compactly);
	if (!text)
		fail(EXIT_REFUSED, "there is not enough memory to read the file");
	return (struct cell){ text, text, strlen(text),
			      type == json_type_int || type == json_type_double ? CELL_NUMBER :
										  CELL_OTHER };
}

/* What "list --json" and "load --dry-run --json" write has its time under another name. */
static struct column_choices choices_for(struct json_object *object, const struct sheet *sheet)
{
	struct column_choices choices = sheet->choices;
	const char *time = json_object_object_get(object, "deadline") ? "deadline" : "in_ns";

	if (choices.names[ROLE_WHEN] || json_object_object_get(object, "when") ||
	    !json_object_object_get(object, "period_ns") || !json_object_object_get(object, "key"))
		return choices;
	choices.names[ROLE_ID] = choices.names[ROLE_ID] ?: "key";
	choices.names[ROLE_WHEN] = json_object_object_get(object, "cron") &&
				   !choices.names[ROLE_CRON] ? "" : time;
	return choices;
}

static void note_columns(struct findings *found)
{
	for (unsigned int column = 0; column < found->columns.width; column++) {
		enum role role = role_of(&found->columns, column);
		char quoted[sizeof(*found->columns.names) + sizeof(", ''")];

		g_snprintf(quoted, sizeof(quoted), ", '%s'", found->columns.names[column]);
		if (role != NR_ROLES)
			found->has_role[role] = true;
		else if (!strstr(found->ignored, quoted + 2))
			g_strlcat(found->ignored, quoted + (*found->ignored ? 0 : 2),
				  sizeof(found->ignored));
	}
}

/* Takes the names of @object for the header. */
static bool take_header(struct objects *objects, struct json_object *object, struct sheet *sheet,
			struct fault *fault)
{
	struct column_choices choices = choices_for(object, sheet);
	struct columns *columns = &sheet->found.columns;
	struct json_object_iter field;

	json_object_put(objects->model);
	objects->model = json_object_get(object);
	objects->header = (struct row){ objects->line };
	json_object_object_foreachC(object, field)
		objects->header.cells[objects->header.count++].text = field.key;
	if (!columns_by_name(columns, &objects->header, &choices))
		return fault_at(fault, objects->line, "the object does not have both '%.60s' and "
				"'%.60s'; name its fields with --id-column and --when-column",
				choices.names[ROLE_ID] ?: role_name(ROLE_ID),
				choices.names[ROLE_WHEN] ?: role_name(ROLE_WHEN));
	note_columns(&sheet->found);
	return columns_are_distinct(columns, &objects->header, &choices, fault);
}

/* @object was read from the next @size bytes. */
static bool take_object(struct objects *objects, struct json_object *object, size_t size,
			struct sheet *sheet, struct fault *fault)
{
	int fields = json_object_object_length(object);
	bool has_same_names = objects->model && fields == objects->header.count;
	struct row row = { objects->line };
	struct json_object_iter field;

	if (fields > ROW_MAX_CELLS)
		return fault_at(fault, row.line, "over %d fields", ROW_MAX_CELLS);
	if (count_fields(objects->next, objects->next + size) > fields)
		return fault_at(fault, row.line, "the object has two fields of one name");
	json_object_object_foreachC(object, field) {
		has_same_names = has_same_names &&
				 strcmp(field.key, objects->header.cells[row.count].text) == 0;
		row.cells[row.count++] = cell_of(field.val);
	}
	if (!has_same_names && !take_header(objects, object, sheet, fault))
		return false;
	for (enum role role = 0; role < NR_ROLES; role++) {
		unsigned int column = sheet->found.columns.of[role];

		if (column < row.count && was_clipped(&row.cells[column], objects->next, size))
			return fault_at(fault, row.line, "%s has a number of over 64 bits; write "
					"it as a string", role_name(role));
	}
	return add_row(sheet, &row, fault);
}

static bool read_object(struct objects *objects, struct sheet *sheet, struct fault *fault)
{
	struct json_object *object;
	enum json_tokener_error error;
	size_t size;
	bool sound;

	advance(objects, strspn(objects->next, BLANKS));
	if (*objects->next != '{')
		return fault_at(fault, objects->line, "a row of JSON must be an object, such as "
				"{\"key\":\"a\",\"when\":\"30m\"}");
	size = MIN(objects->end - objects->next, OBJECT_MAX_BYTES);
	json_tokener_reset(objects->tokener);
	object = json_tokener_parse_ex(objects->tokener, objects->next, (int)size);
	error = json_tokener_get_error(objects->tokener);
	if (error == json_tokener_continue)
		return fault_at(fault, objects->line, "the object %s", size < OBJECT_MAX_BYTES ?
				"is never closed" : "is over 1 MiB long");
	size = json_tokener_get_parse_end(objects->tokener);
	sound = object && take_object(objects, object, size, sheet, fault);
	json_object_put(object);
	advance(objects, size);
	return object ? sound : fault_at(fault, objects->line, "it is not valid JSON: %s",
					 json_tokener_error_desc(error));
}

/* One object at a time, since json-c's tree of a whole array would be many times its size. */
static bool read_all(struct objects *objects, struct sheet *sheet, struct fault *fault)
{
	const char *start = objects->next;
	bool in_array = false;
	size_t shown = 0;

	while (in_array || !take(objects, '\0')) {
		if ((size_t)(objects->next - start) >> 20 > shown)
			show_progress("checked", ++shown, "MiB");
		if (!in_array && take(objects, '[')) {
			in_array = !take(objects, ']');
			continue;
		}
		if (!read_object(objects, sheet, fault))
			return false;
		if (in_array && take(objects, ']'))
			in_array = false;
		else if (in_array && !take(objects, ','))
			return fault_at(fault, objects->line, "the array lacks a comma or its ]");
	}
	return true;
}

static bool check_choices(const struct sheet *sheet, struct fault *fault)
{
	for (enum role role = 0; role < NR_ROLES && timers_in(sheet); role++) {
		const char *name = sheet->choices.names[role];

		if (name && *name && !sheet->found.has_role[role])
			return fault_at(fault, 0, "no object has the field '%.60s'", name);
	}
	return true;
}

bool read_objects(const char *text, struct sheet *sheet, struct fault *fault)
{
	struct objects objects = { text, text + strlen(text), 1, json_tokener_new() };
	bool sound;

	if (!objects.tokener)
		return fault_at(fault, 0, "there is not enough memory to read it");
	json_tokener_set_flags(objects.tokener,
			       JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	sound = read_all(&objects, sheet, fault) && check_choices(sheet, fault);
	json_object_put(objects.model);
	json_tokener_free(objects.tokener);
	return sound;
}
