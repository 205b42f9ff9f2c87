/* Matching a call's arguments to the parameter list in its docstring. */
#include <string.h>

#include "core.h"

/* The comma or bracket that ends a parameter; its default may hold both. */
static const char *end_of_parameter(const char *text)
{
    for (int depth = 0; depth > 0 || (*text != ',' && *text != ')'); text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

static bool add_parameter(tcpy_signature *signature, const char *text, bool keyword_only)
{
    if (signature->count == TCPY_MAX_PARAMETERS) {
        PyErr_Format(PyExc_SystemError, "%s() has too many parameters", signature->name);
        return false;
    }
    const size_t length = strcspn(text, "=,)");
    PyObject *name = PyUnicode_FromStringAndSize(text, (Py_ssize_t)length);
    if (!name)
        return false;
    PyUnicode_InternInPlace(&name);
    const int index = signature->count++;
    signature->names[index] = name;
    signature->positional += !keyword_only;
    signature->required |= (uint32_t)(text[length] != '=') << index;
    if (PyUnicode_CompareWithASCIIString(name, "device") == 0)
        signature->device = index;
    if (PyUnicode_CompareWithASCIIString(name, "layout") == 0)
        signature->layout = index;
    if (PyUnicode_CompareWithASCIIString(name, "out") == 0)
        signature->out = index;
    return true;
}

static bool parse(tcpy_signature *signature)
{
    tcpy_signature parsed = {signature->name, signature->doc, true,
                             .device = -1,    .layout = -1,   .out = -1};
    bool keyword_only = false;
    for (const char *text = strchr(parsed.doc, '('); *text != ')'; text = end_of_parameter(text)) {
        text += 1 + strspn(text + 1, " ");
        keyword_only |= *text == '*';
        if (!strchr("*$/)", *text) && !add_parameter(&parsed, text, keyword_only))
            return false;
    }
    *signature = parsed;
    return true;
}

static int find_parameter(const tcpy_signature *signature, PyObject *keyword)
{
    /* Keywords that are written out in the caller's source are interned too. */
    for (int i = 0; i < signature->count; i++)
        if (signature->names[i] == keyword)
            return i;
    for (int i = 0; i < signature->count; i++)
        if (PyUnicode_Compare(signature->names[i], keyword) == 0)
            return i;
    return -1;
}

static bool bind_keywords(tcpy_call *call, PyObject *const *values, PyObject *keywords)
{
    const Py_ssize_t count = PyTuple_Size(keywords);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        const int index = find_parameter(call->signature, keyword);
        if (index < 0 || call->arguments[index]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument '%U'", call->signature->name,
                         index < 0 ? "an unexpected keyword" : "multiple values for", keyword);
            return false;
        }
        call->arguments[index] = values[i];
    }
    return true;
}

bool tcpy_bind_arguments(tcpy_call *call, tcpy_signature *signature, PyObject *const *values,
                         Py_ssize_t positional, PyObject *keywords)
{
    if (!signature->parsed && !parse(signature))
        return false;
    call->signature = signature;
    if (positional > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, but got %zd",
                     signature->name, signature->positional, positional);
        return false;
    }
    for (Py_ssize_t i = 0; i < positional; i++)
        call->arguments[i] = values[i];
    if (keywords && !bind_keywords(call, values + positional, keywords))
        return false;
    for (int i = 0; i < signature->count; i++) {
        const bool is_none = call->arguments[i] == Py_None;
        if (is_none)
            call->arguments[i] = nullptr;
        if (!call->arguments[i] && (signature->required >> i & 1))
            return TCPY_REFUSE(call, i, PyExc_TypeError, "is %s, but %s() needs it",
                               is_none ? "None" : "missing", signature->name);
    }
    return true;
}
