/* Named tuples, and their filling from the library's structs. */
#include "core.h"

bool tcpy_add_record(PyObject *module, tcpy_record *record)
{
    while (record->fields[record->count].name)
        record->count++;
    PyStructSequence_Field *fields = PyMem_Calloc((size_t)record->count + 1, sizeof *fields);
    if (!fields) {
        PyErr_NoMemory();
        return false;
    }
    for (int i = 0; i < record->count; i++)
        fields[i] = (PyStructSequence_Field){record->fields[i].name, record->fields[i].doc};
    PyStructSequence_Desc description = {record->name, record->doc, fields, record->count};
    record->type = PyStructSequence_NewType(&description);
    PyMem_Free(fields);
    return record->type && PyModule_AddType(module, record->type) == 0;
}

/* Takes `value`. If that is nullptr, drops the record. */
static void set_field(PyObject **result, int index, PyObject *value)
{
    if (*result && value) {
        PyStructSequence_SetItem(*result, index, value);
    } else {
        Py_XDECREF(value);
        Py_CLEAR(*result);
    }
}

PyObject *tcpy_record_of(const tcpy_record *record, PyObject *const *values)
{
    PyObject *result = PyErr_Occurred() ? nullptr : PyStructSequence_New(record->type);
    for (int i = 0; i < record->count; i++)
        set_field(&result, i, values[i]);
    return result;
}

static PyObject *number_at(const void *value, tc_type type)
{
    switch (type) {
    case TC_U8:
        return PyLong_FromLong(*(const uint8_t *)value);
    case TC_S8:
        return PyLong_FromLong(*(const int8_t *)value);
    case TC_U16:
        return PyLong_FromLong(*(const uint16_t *)value);
    case TC_S16:
        return PyLong_FromLong(*(const int16_t *)value);
    case TC_U32:
        return PyLong_FromUnsignedLong(*(const uint32_t *)value);
    case TC_S32:
        return PyLong_FromLong(*(const int32_t *)value);
    case TC_U64:
        return PyLong_FromUnsignedLongLong(*(const uint64_t *)value);
    case TC_S64:
        return PyLong_FromLongLong(*(const int64_t *)value);
    case TC_F32:
        return PyFloat_FromDouble(*(const float *)value);
    case TC_F64:
        break;
    }
    return PyFloat_FromDouble(*(const double *)value);
}

static PyObject *field_of_struct(const tcpy_field *field, const void *item)
{
    const char *values = (const char *)item + field->offset;
    if (field->length == 0)
        return number_at(values, field->type);
    PyObject *tuple = PyTuple_New(field->length);
    for (int i = 0; tuple && i < field->length; i++) {
        PyObject *number = number_at(values + (size_t)i * tc_type_size(field->type), field->type);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *tcpy_record_of_struct(const tcpy_record *record, const void *item)
{
    PyObject *result = PyStructSequence_New(record->type);
    for (int i = 0; result && i < record->count; i++)
        set_field(&result, i, field_of_struct(&record->fields[i], item));
    return result;
}

PyObject *tcpy_column(const tcpy_field *field, size_t struct_bytes, const tcpy_array *base,
                      int64_t first, int64_t count)
{
    tcpy_array column = {.object = base->object, .data = base->data};
    const int64_t shape[] = {count, field->length};
    tcpy_describe_packed(&column, field->type, field->length ? 2 : 1, shape);
    column.strides[0] = (int64_t)struct_bytes;
    column.data.offset += count ? first * column.strides[0] + (int64_t)field->offset : 0;
    return tcpy_wrap_array(&column);
}

PyObject *tcpy_columns(const tcpy_record *record, const tcpy_array *base, int64_t first,
                       int64_t count)
{
    PyObject *result = PyStructSequence_New(record->type);
    for (int i = 0; result && i < record->count; i++)
        set_field(&result, i,
                  tcpy_column(&record->fields[i], record->struct_bytes, base, first, count));
    return result;
}

bool tcpy_prepare_results(tcpy_call *call, int out, const tcpy_images *images,
                          const tcpy_record *record, tcpy_results *results)
{
    const int64_t words = record ? (int64_t)(record->struct_bytes / sizeof(double)) : 1;
    const bool single = images->form == TCPY_SINGLE;
    results->record = record;
    results->given = call->arguments[out] != nullptr;
    results->array.object = nullptr;
    results->buffer = tc_host_buffer(results->single);
    if (single && !results->given)
        return true;
    /* One double goes into an array of one, which is easier to come by than one of no axes. */
    const int64_t shape[] = {single ? words : (int64_t)images->batch.count, words};
    const int ndim = record && !single ? 2 : 1;
    if (results->given ? !tcpy_output_array(call, out, TC_F64, ndim, shape, &results->array)
                       : !tcpy_new_array(call, TCPY_HOST, TC_F64, ndim, shape, &results->array))
        return false;
    results->buffer = results->array.data;
    return true;
}

PyObject *tcpy_finish_results(const tcpy_results *results)
{
    const tcpy_array *array = &results->array;
    if (!array->object)
        return results->record ? tcpy_record_of_struct(results->record, results->single)
                               : PyFloat_FromDouble(results->single[0]);
    if (results->given || !results->record)
        return Py_NewRef(array->object);
    return tcpy_columns(results->record, array, 0, array->shape[0]);
}
