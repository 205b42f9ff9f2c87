/* Each Python thread's contexts, one for each device name that it has used. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

int tcpy_generation;

static int thread_limit;
static PyObject *thread_key; /* in each thread's state: a capsule that owns its list of contexts */

static void count_fork(void)
{
    tcpy_generation++;
}

bool tcpy_start_contexts(void)
{
    if (pthread_atfork(NULL, NULL, count_fork) != 0) {
        PyErr_NoMemory();
        return false;
    }
    thread_key = PyUnicode_InternFromString("tercel.contexts");
    return thread_key != NULL;
}

tcpy_context *tcpy_new_context(const char *name)
{
    const size_t name_bytes = strlen(name) + 1;
    tcpy_context *context = PyMem_Calloc(1, sizeof *context + name_bytes);
    if (!context)
        return (tcpy_context *)PyErr_NoMemory();
    context->automatic = strcmp(name, "auto") == 0;
    /* A named device may have a driver to load, which takes long enough to let others run. */
    PyThreadState *thread = context->automatic ? NULL : PyEval_SaveThread();
    const tc_status status = tc_context_create(name, &context->ctx);
    if (thread)
        PyEval_RestoreThread(thread);
    if (!tcpy_check(status)) {
        PyMem_Free(context);
        return NULL;
    }
    memcpy(context->name, name, name_bytes);
    context->named = tc_context_device(context->ctx);
    context->generation = tcpy_generation;
    return context;
}

static void destroy_context(tcpy_context *context)
{
    /* The fork may have caught another thread in the middle of a call. */
    if (context->generation != tcpy_generation)
        return;
    tc_context_destroy(context->ctx);
    for (int i = 0; i < context->slot_count; i++)
        Py_XDECREF(context->slots[i].stream.owner);
    PyMem_Free(context->slots);
    PyMem_Free(context);
}

static void destroy_thread_contexts(PyObject *capsule)
{
    for (tcpy_context *context = PyCapsule_GetContext(capsule), *next; context; context = next) {
        next = context->next;
        destroy_context(context);
    }
}

/* Borrowed. The capsule's "context" is the head of the list. */
static PyObject *thread_capsule(void)
{
    PyObject *state = PyThreadState_GetDict();
    if (!state)
        return PyErr_NoMemory();
    PyObject *capsule = PyDict_GetItemWithError(state, thread_key);
    if (capsule)
        return capsule;
    capsule = PyCapsule_New(state, NULL, destroy_thread_contexts);
    const bool stored = capsule && PyDict_SetItem(state, thread_key, capsule) == 0;
    Py_XDECREF(capsule);
    return stored ? capsule : NULL;
}

static bool is_usable(const tcpy_context *context)
{
    return !context->busy && context->generation == tcpy_generation;
}

tcpy_context *tcpy_thread_context(const char *name)
{
    PyObject *capsule = thread_capsule();
    if (!capsule)
        return NULL;
    tcpy_context *context = PyCapsule_GetContext(capsule);
    while (context && !(is_usable(context) && strcmp(context->name, name) == 0))
        context = context->next;
    if (!context) {
        context = tcpy_new_context(name);
        if (!context)
            return NULL;
        context->next = PyCapsule_GetContext(capsule);
        PyCapsule_SetContext(capsule, context);
    }
    if (context->threads != thread_limit) {
        if (!tcpy_check(tc_context_set_threads(context->ctx, thread_limit)))
            return NULL;
        context->threads = thread_limit;
    }
    return context;
}

static tcpy_context *context_named(PyObject *name)
{
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(name, &length);
    if (text && strlen(text) != (size_t)length)
        return (tcpy_context *)PyErr_Format(PyExc_ValueError, "device %R is unknown", name);
    return text ? tcpy_thread_context(text) : NULL;
}

tcpy_context *tcpy_context_for(PyObject *device)
{
    if (!device) {
        const char *name = getenv("TERCEL_DEVICE");
        return tcpy_thread_context(name && *name ? name : "auto");
    }
    if (PyUnicode_Check(device))
        return context_named(device);
    /* A tercel.Device and a torch.device print as their names. */
    PyObject *name = PyObject_Str(device);
    tcpy_context *context = name ? context_named(name) : NULL;
    Py_XDECREF(name);
    return context;
}

bool tcpy_wait_for_thread(void)
{
    PyObject *capsule = thread_capsule();
    if (!capsule)
        return false;
    for (tcpy_context *context = PyCapsule_GetContext(capsule); context; context = context->next) {
        if (!context->unwaited || !is_usable(context))
            continue;
        context->unwaited = false;
        PyThreadState *thread = PyEval_SaveThread();
        const tc_status status = tc_context_wait(context->ctx);
        PyEval_RestoreThread(thread);
        if (!tcpy_check(status))
            return false;
    }
    return true;
}

void tcpy_set_thread_limit(int threads)
{
    thread_limit = threads;
}
