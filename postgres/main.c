// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <grp.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/served.h"
#include "lib/vocabulary.h"
#include "postgres/relay.h"
#include "postgres/schema.h"
#include "program/messages.h"

#define CLAIMS_DEFAULT	256
#define CLAIMS_MOST	10000

static const char help[] =
	"Usage: timewheel-postgres install\n"
	"       timewheel-postgres relay QUEUE -w NAME [--claims N] [--group G] [--mode M]\n"
	"\n"
	"install  Create or upgrade the schema 'timewheel'.\n"
	"relay    Hand the jobs of QUEUE to this host's workers as they fall due.\n"
	"\n"
	"  -w, --wheel NAME  a named wheel with a lease, for the relay alone\n"
	"      --claims N    most jobs that this host holds; 256 by default\n"
	"      --group, --mode  of the socket, with TIMEWHEEL_DIR; 600 by default\n"
	"\n"
	"With TIMEWHEEL_DIR the relay makes and serves the wheel, and needs no module.\n"
	"PGHOST, PGDATABASE, PGSERVICE and libpq's other variables name the database.\n"
	"See timewheel-postgres(1).\n";

static noreturn void fail_with_usage(void)
{
	fail(EXIT_BAD_INPUT, "say 'install' or 'relay QUEUE -w NAME [--claims N]'; see --help");
}

static struct socket_access access_from(const char *group, const char *mode)
{
	const struct group *found = group ? getgrnam(group) : NULL;
	guint64 gid = found ? found->gr_gid : getegid(), bits = 0600;

	if ((group || mode) && !tw_served_folder())
		fail(EXIT_BAD_INPUT, "--group and --mode are for TIMEWHEEL_DIR; a wheel of the "
		     "module gets them from 'timewheel create'");
	if (group && !found &&
	    !g_ascii_string_to_unsigned(group, 10, 0, UINT32_MAX - 1, &gid, NULL))
		fail(EXIT_BAD_INPUT, "--group takes the name or the number of a group");
	if (mode && !g_ascii_string_to_unsigned(mode, 8, 1, 0777, &bits, NULL))
		fail(EXIT_BAD_INPUT, "--mode takes octal permissions, such as 660");
	return (struct socket_access){ gid, bits };
}

static int start_relay(const char *queue, const char *wheel, const char *claims,
		       struct socket_access access)
{
	const char *fault = tw_fault_of_key(queue);
	guint64 most = CLAIMS_DEFAULT;
	int status;

	if (fault)
		fail(EXIT_BAD_INPUT, "the queue's name %s", fault);
	if (claims && !g_ascii_string_to_unsigned(claims, 10, 1, CLAIMS_MOST, &most, NULL))
		fail(EXIT_BAD_INPUT, "--claims takes a number from 1 to %d", CLAIMS_MOST);
	status = run_relay(queue, wheel, most, access);
	/* A thread may still be connecting, and must not meet the libraries' exit handlers. */
	_exit(status);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "wheel", required_argument, NULL, 'w' },
		{ "claims", required_argument, NULL, 'c' },
		{ "group", required_argument, NULL, 'g' },
		{ "mode", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{}
	};
	const char *wheel = NULL, *claims = NULL, *group = NULL, *mode = NULL;
	int option;

	/* A mistaken argument may be a connection string, so none is repeated. */
	opterr = 0;
	while ((option = getopt_long(argc, argv, "w:h", options, NULL)) != -1) {
		if (option == 'h')
			return fputs(help, stdout) < 0;
		if (option == 'v')
			return puts("timewheel-postgres " VERSION) < 0;
		if (option == 'w')
			wheel = optarg;
		else if (option == 'c')
			claims = optarg;
		else if (option == 'g')
			group = optarg;
		else if (option == 'm')
			mode = optarg;
		else
			fail_with_usage();
	}
	argc -= optind;
	argv += optind;
	prepare_environment();
	if (argc == 1 && g_str_equal(argv[0], "install") && !wheel && !claims && !group && !mode)
		return install();
	if (argc == 2 && g_str_equal(argv[0], "relay") && wheel)
		return start_relay(argv[1], wheel, claims, access_from(group, mode));
	fail_with_usage();
}
