/* The extension module tercel._core, and a submodule for each operation's part. */
#include "core.h"
#include "parts.h"

#define DECLARE_PART(name) extern const tcpy_part tcpy_##name##_part;
TCPY_FOR_EACH_PART(DECLARE_PART)

static const struct {
    const char *name, *module_name;
    const tcpy_part *part;
} parts[] = {
#define LIST_PART(name) {#name, "tercel._core." #name, &tcpy_##name##_part},
    TCPY_FOR_EACH_PART(LIST_PART){},
};

PyObject *tcpy_device_error;

static bool fill_module(PyObject *module, const tcpy_part *part)
{
    for (tcpy_record *const *record = part->records; record && *record; record++)
        if (!tcpy_add_record(module, *record))
            return false;
    return PyModule_AddFunctions(module, part->functions) == 0;
}

static bool add_parts(PyObject *core)
{
    for (size_t i = 0; parts[i].name; i++) {
        /* This enters it in sys.modules, where `import` finds it. */
        PyObject *module = PyImport_AddModule(parts[i].module_name);
        if (!module || !fill_module(module, parts[i].part) ||
            PyModule_AddObjectRef(core, parts[i].name, module) < 0)
            return false;
    }
    return true;
}

static bool add_device_error(PyObject *core)
{
    tcpy_device_error =
        PyErr_NewExceptionWithDoc("tercel.DeviceError", "A device is absent, or its driver failed.",
                                  PyExc_RuntimeError, nullptr);
    return PyModule_AddObjectRef(core, "DeviceError", tcpy_device_error) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tercel._core", .m_size = -1};
    PyObject *core = PyModule_Create(&definition);
    if (core && tcpy_start_numpy() && tcpy_start_contexts() && tcpy_start_memory() &&
        tcpy_start_dlpack() && tcpy_start_device_arrays(core) && add_device_error(core) &&
        PyModule_AddStringConstant(core, "__version__", tc_version()) == 0 &&
        fill_module(core, &tcpy_devices_part) && add_parts(core))
        return core;
    Py_XDECREF(core);
    return nullptr;
}
