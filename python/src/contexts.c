/* Each Python thread's contexts, one for each device name that it has used. */
#include <pthread.h>
#include <string.h>

#include "core.h"

int tcpy_generation;

static int thread_limit;

/* A capsule in each Python thread's state owns the head of that thread's list of contexts. */
static PyObject *thread_key;

/* Spares a run of calls from one thread the search for its list. */
static PyThreadState *latest_thread;
static tcpy_context **latest_list;

/* The dictionary behind os.environ, where getenv would compare every variable on every call. */
static PyObject *environment, *device_variable;

static void count_fork(void)
{
    tcpy_generation++;
}

bool tcpy_start_contexts(void)
{
    if (pthread_atfork(nullptr, nullptr, count_fork) != 0) {
        PyErr_NoMemory();
        return false;
    }
    PyObject *posix = PyImport_ImportModule("posix");
    environment = posix ? PyObject_GetAttrString(posix, "environ") : nullptr;
    Py_XDECREF(posix);
    return environment && (device_variable = PyBytes_FromString("TERCEL_DEVICE")) &&
           (thread_key = PyUnicode_InternFromString("tercel.contexts"));
}

tcpy_context *tcpy_new_context(const char *name)
{
    const size_t name_bytes = strlen(name) + 1;
    tcpy_context *context = PyMem_Calloc(1, sizeof *context + name_bytes);
    if (!context)
        return (tcpy_context *)PyErr_NoMemory();
    context->automatic = strcmp(name, "auto") == 0;
    /* A named device may have a driver to load, which takes long enough to let others run. */
    PyThreadState *thread = context->automatic ? nullptr : PyEval_SaveThread();
    const tc_status status = tc_context_create(name, &context->ctx);
    if (thread)
        PyEval_RestoreThread(thread);
    if (!tcpy_check(status)) {
        PyMem_Free(context);
        return nullptr;
    }
    memcpy(context->name, name, name_bytes);
    context->named = tc_context_device(context->ctx);
    context->generation = tcpy_generation;
    return context;
}

static bool is_usable(const tcpy_context *context)
{
    return !context->busy && context->generation == tcpy_generation;
}

static void destroy_context(tcpy_context *context)
{
    /* A fork, or Python's exit, can catch the context's thread in the middle of a call. */
    if (!is_usable(context))
        return;
    tc_context_destroy(context->ctx);
    for (int i = 0; i < context->slot_count; i++)
        Py_XDECREF(context->slots[i].stream.owner);
    PyMem_Free(context->slots);
    PyMem_Free(context);
}

static void destroy_thread_list(PyObject *capsule)
{
    tcpy_context **list = PyCapsule_GetPointer(capsule, nullptr);
    if (list == latest_list)
        latest_thread = nullptr;
    for (tcpy_context *context = *list, *next; context; context = next) {
        next = context->next;
        destroy_context(context);
    }
    PyMem_Free(list);
}

static tcpy_context **new_thread_list(PyObject *state)
{
    tcpy_context **list = PyMem_Calloc(1, sizeof(tcpy_context *));
    PyObject *capsule = list ? PyCapsule_New(list, nullptr, destroy_thread_list) : PyErr_NoMemory();
    if (!capsule) {
        PyMem_Free(list);
        return nullptr;
    }
    const bool stored = PyDict_SetItem(state, thread_key, capsule) == 0;
    Py_DECREF(capsule);
    return stored ? list : nullptr;
}

static tcpy_context **thread_list(void)
{
    PyThreadState *thread = PyThreadState_Get();
    if (thread == latest_thread)
        return latest_list;
    PyObject *state = PyThreadState_GetDict();
    if (!state)
        return (tcpy_context **)PyErr_NoMemory();
    PyObject *capsule = PyDict_GetItem(state, thread_key);
    latest_list = capsule ? PyCapsule_GetPointer(capsule, nullptr) : new_thread_list(state);
    latest_thread = latest_list ? thread : nullptr;
    return latest_list;
}

tcpy_context *tcpy_thread_context(const char *name)
{
    tcpy_context **list = thread_list();
    if (!list)
        return nullptr;
    tcpy_context *context = *list;
    while (context && !(is_usable(context) && strcmp(context->name, name) == 0))
        context = context->next;
    if (!context) {
        context = tcpy_new_context(name);
        if (!context)
            return nullptr;
        context->next = *list;
        *list = context;
    }
    if (context->threads != thread_limit) {
        if (!tcpy_check(tc_context_set_threads(context->ctx, thread_limit)))
            return nullptr;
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
    return text ? tcpy_thread_context(text) : nullptr;
}

static tcpy_context *default_context(void)
{
    PyObject *setting = Py_XNewRef(PyDict_GetItem(environment, device_variable));
    const char *name = setting ? PyBytes_AsString(setting) : "";
    tcpy_context *context = name ? tcpy_thread_context(*name ? name : "auto") : nullptr;
    Py_XDECREF(setting);
    return context;
}

tcpy_context *tcpy_context_for(PyObject *device)
{
    if (!device)
        return default_context();
    if (PyUnicode_Check(device))
        return context_named(device);
    /* A tercel.Device and a torch.device print as their names. */
    PyObject *name = PyObject_Str(device);
    tcpy_context *context = name ? context_named(name) : nullptr;
    Py_XDECREF(name);
    return context;
}

bool tcpy_wait_for_thread(void)
{
    tcpy_context **list = thread_list();
    if (!list)
        return false;
    for (tcpy_context *context = *list; context; context = context->next) {
        if (!context->unwaited || !is_usable(context))
            continue;
        context->unwaited = false;
        context->busy = true;
        PyThreadState *thread = PyEval_SaveThread();
        const tc_status status = tc_context_wait(context->ctx);
        PyEval_RestoreThread(thread);
        context->busy = false;
        if (!tcpy_check(status))
            return false;
    }
    return true;
}

void tcpy_set_thread_limit(int threads)
{
    thread_limit = threads;
}
