/* SPDX-License-Identifier: MIT */
/* All that the page can ask for. */
#ifndef DASHBOARD_VIEWS_H
#define DASHBOARD_VIEWS_H

#include "dashboard/call.h"

/* wheels.c */
call_fn show_wheels, show_wheel, pause_wheel, resume_wheel, tune_wheel;
/* jobs.c */
call_fn show_jobs, show_dead, show_schedules, show_job;
/* actions.c */
call_fn run_job_now, move_job, revive_job, cancel_job, count_jobs, revive_jobs, cancel_jobs;

#endif
