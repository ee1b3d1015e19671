/* The thread pool. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pool.h"
#include "check.h"
#include "tenonrt/process.h"

enum { ITEMS = 1000, COSTLY = 1 << 20 };

typedef struct tally {
  int visits[ITEMS];
  atomic_uint threads; /* A bit each. */
} tally;

static void count_visits(void *user, int thread, size_t begin, size_t end) {
  tally *seen = user;
  seen->threads |= 1U << thread;
  for (size_t i = begin; i < end; i++) {
    seen->visits[i]++;
  }
}

/* Whether each item of many tasks was done once, by a thread of the team. */
static bool does_each_item_once(int cap) {
  bool is_right = true;
  for (size_t round = 0; round < 300; round++) {
    tn_team team = tn_team_begin(cap);
    for (size_t items = round % 7; items < ITEMS; items = items * 5 + 1) {
      tally seen = {0};
      tn_team_run(&team, count_visits, &seen, items, COSTLY);
      is_right &= seen.threads >> team.size == 0;
      for (size_t i = 0; i < ITEMS; i++) {
        is_right &= seen.visits[i] == (i < items);
      }
    }
    tn_team_end(&team);
  }
  return is_right;
}

static void each_item_is_done_once_at_any_team_size(void **state) {
  for (int cap = 4; cap >= 1; cap--) {
    assert_true(does_each_item_once(cap));
  }
}

static void *work_beside_others(void *is_right) {
  *(bool *)is_right = does_each_item_once(0);
  return NULL;
}

static void teams_that_meet_go_on_without_waiting(void **state) {
  pthread_t threads[3];
  bool is_right[3];
  for (size_t i = 0; i < 3; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, work_beside_others, &is_right[i]), 0);
  }
  for (size_t i = 0; i < 3; i++) {
    pthread_join(threads[i], NULL);
    assert_true(is_right[i]);
  }
}

/* Returns only once a second thread is in it too. */
static void meet(void *arrivals, int thread, size_t begin, size_t end) {
  for (++*(atomic_int *)arrivals; *(atomic_int *)arrivals < 2;) {
    sched_yield();
  }
}

static void hold_a_meeting(void) {
  atomic_int arrivals = 0;
  tn_team team = tn_team_begin(2);
  alarm(60);
  tn_team_run(&team, meet, &arrivals, 2, COSTLY);
  alarm(0);
  tn_team_end(&team);
}

static void workers_wake_from_sleep_and_return_after_a_fork(void **state) {
  hold_a_meeting();
  usleep(20000);
  hold_a_meeting();
  int status;
  if (fork() == 0) {
    hold_a_meeting();
    _exit(0);
  }
  assert_true(wait(&status) > 0);
  assert_int_equal(status, 0);
}

static void a_cheap_task_stays_on_the_caller(void **state) {
  tally seen = {0};
  tn_team team = tn_team_begin(0);
  tn_team_run(&team, count_visits, &seen, ITEMS, 1);
  assert_true(seen.threads == 1 && !team.has_workers);
  tn_team_end(&team);
}

int main(void) {
  assert_ok(tn_set_num_threads(4));
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_item_is_done_once_at_any_team_size),
      cmocka_unit_test(teams_that_meet_go_on_without_waiting),
      cmocka_unit_test(workers_wake_from_sleep_and_return_after_a_fork),
      cmocka_unit_test(a_cheap_task_stays_on_the_caller),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
