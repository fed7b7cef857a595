#include "api/job.h"

struct job *job_done(void)
{
    static const struct job done;
    return (struct job *)&done;
}

int job_finish(struct job *job, const struct cancel *cancel, struct error *err)
{
    enum job_state state = !job ? JOB_FAILED : job == job_done() ? JOB_DONE : JOB_RUNNING;
    while (state == JOB_RUNNING) {
        if (cancel_poll(cancel, job->waits, countof(job->waits), job->wake_at, err) < 0 && cancel) {
            job->cancel(job);
            cancel = NULL;
        } else {
            state = job->step(job, err);
        }
    }
    return state;
}
