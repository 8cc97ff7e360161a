// Copies its input to its output, with a prefix from a file of settings.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"

static volatile sig_atomic_t stopped;
static char *prefix, *last;

static void say(const char *text) { fprintf(stderr, "%s\n", text); }

void on_interrupt(int signal) {
  stopped = 1;
  say("stopping");
}

void remember(const char *line) {
  last = strdup(line);
}

void handle(const char *line) {
  if (!prefix) prefix = calloc(1, 1);
  remember(line);
  if (*line == '#') stopped = 1;
}

void handle_legacy(const char *line) { handle(line + 1); }

int main(void) {
  char line[200];
  signal(SIGINT, on_interrupt);
  prefix = load_setting("logger.conf");
  while (!stopped && fgets(line, sizeof line, stdin)) {
    handle(line);
    printf("%s%s", prefix, last);
  }
}
