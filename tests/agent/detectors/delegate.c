/* A simulated accelerator: a real TFLite delegate plugin that takes over no operation, and notes when it is asked. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct delegate {
    char *journal;
    int (*prepare)(void *context, struct delegate *self);
    void *unused[8];
    int refuses, crashes;
};

static int prepare(void *context, struct delegate *self) {
    if (self->crashes) raise(SIGSEGV);
    FILE *journal = self->journal ? fopen(self->journal, "a") : NULL;
    if (journal) {
        fputs("prepared\n", journal);
        fclose(journal);
    }
    return self->refuses;
}

void *tflite_plugin_create_delegate(char **keys, char **values, size_t count, void (*report)(const char *)) {
    struct delegate made = {.prepare = prepare};
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(keys[i], "unplugged") && !strcmp(values[i], "true")) {
            report("no device found");
            return NULL;
        }
        if (!strcmp(keys[i], "journal")) made.journal = strdup(values[i]);
        if (!strcmp(keys[i], "crashes") && !strcmp(values[i], "opening")) raise(SIGSEGV);
        if (!strcmp(keys[i], "crashes")) made.crashes = 1;
        if (!strcmp(keys[i], "refuses")) made.refuses = 1;
    }
    return memcpy(malloc(sizeof made), &made, sizeof made);
}

void tflite_plugin_destroy_delegate(struct delegate *self) {
    if (self) free(self->journal);
    free(self);
}
