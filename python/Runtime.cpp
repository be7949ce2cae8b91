//===- Runtime.cpp - The nnc._runtime extension ---------------------------===//
//
// Loads a shared library that nnc made and runs it on NumPy arrays. The runtime
// comes from that library, so this module links to nothing but Python.
//
//===----------------------------------------------------------------------===//

#define Py_LIMITED_API 0x030b0000
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>

#include "nnc/model.h"

#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <span>
#include <vector>

namespace {

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

/// A session, and the space for one call's arguments.
struct Slot {
  nnc_session *session = nullptr;
  std::vector<nnc_tensor> inputs;
  std::vector<nnc_buffer> outputs;
};

/// All methods need the GIL, which also guards `idle`. They return null or
/// false with a Python exception set.
class Library {
public:
  Library() = default;
  Library(const Library &) = delete;
  ~Library();

  bool open(const char *path, const nnc_options &sessionOptions);
  PyObject *describe() const;
  /// The types are tuples of dtypes; `values` is a list of array-likes.
  PyObject *run(PyObject *values, PyObject *inputTypes, PyObject *outputTypes);

private:
  bool check(nnc_status status) const;
  bool addSlot();
  PyObject *runIn(Slot &slot, PyObject *values, PyObject *inputTypes,
                  PyObject *outputTypes) const;

  void *handle = nullptr;
  const nnc_model *model = nullptr;
  nnc_options options = NNC_OPTIONS_INIT;
  /// A call takes one and puts it back, so threads never share a session.
  std::vector<Slot> idle;

  decltype(&nnc_session_create) createSession = nullptr;
  decltype(&nnc_session_destroy) destroySession = nullptr;
  decltype(&nnc_session_run) runSession = nullptr;
  decltype(&nnc_session_output) getOutput = nullptr;
  decltype(&nnc_last_error) getLastError = nullptr;
  decltype(&nnc_dtype_name) getTypeName = nullptr;
};

} // namespace

static PyArrayObject *asArray(PyObject *object) {
  return reinterpret_cast<PyArrayObject *>(object);
}

/// Returns a new reference, which NumPy's constructors steal.
static PyArray_Descr *takeType(PyObject *types, size_t index) {
  return reinterpret_cast<PyArray_Descr *>(
      Py_NewRef(PyTuple_GetItem(types, index)));
}

/// Copies only if it must. Floats may be rounded, and Python's integers go to
/// any type that holds them; any other cast must be safe.
static PyObject *toDenseArray(PyObject *value, PyArray_Descr *type) {
  Reference array(PyArray_Check(value) ? Py_NewRef(value)
                                       : PyArray_FROM_O(value));
  if (!array) {
    Py_DECREF(type);
    return nullptr;
  }
  PyArrayObject *given = asArray(array.get());
  bool rounds = PyArray_ISFLOAT(given) && PyDataType_ISFLOAT(type);
  // From a list NumPy checks integers' range, but drops fractions and makes NaN
  // of None.
  bool byValue = PyArray_ISINTEGER(given) || PyArray_SIZE(given) == 0;
  int flags = NPY_ARRAY_IN_ARRAY | (rounds ? NPY_ARRAY_FORCECAST : 0);
  return PyArray_FromAny(byValue ? value : array.get(), type, 0, 0, flags,
                         nullptr);
}

/// Makes NumPy's complaint name the input.
static PyObject *blameInput(const char *name) {
  for (PyObject *kind :
       {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError})
    if (PyErr_ExceptionMatches(kind)) {
      PyObject *type, *cause, *traceback;
      PyErr_Fetch(&type, &cause, &traceback);
      Reference owners[] = {Reference(type), Reference(cause),
                            Reference(traceback)};
      return PyErr_Format(kind, "input '%s': %S", name, cause);
    }
  return nullptr;
}

static bool isStatic(const nnc_tensor_info &info) {
  for (int64_t extent : std::span(info.shape, info.rank))
    if (extent == NNC_DYNAMIC)
      return false;
  return true;
}

Library::~Library() {
  for (Slot &slot : idle)
    destroySession(slot.session);
  if (handle)
    dlclose(handle);
}

bool Library::open(const char *path, const nnc_options &sessionOptions) {
  auto resolve = [&]<typename Function>(Function *&function, const char *name) {
    function = reinterpret_cast<Function *>(dlsym(handle, name));
    return function != nullptr;
  };
  const nnc_model *(*getModel)() = nullptr;
  handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle || !resolve(getModel, NNC_LIBRARY_ENTRY) ||
      !resolve(createSession, "nnc_session_create") ||
      !resolve(destroySession, "nnc_session_destroy") ||
      !resolve(runSession, "nnc_session_run") ||
      !resolve(getOutput, "nnc_session_output") ||
      !resolve(getLastError, "nnc_last_error") ||
      !resolve(getTypeName, "nnc_dtype_name")) {
    PyErr_Format(PyExc_OSError, "cannot load a compiled model: %s", dlerror());
    return false;
  }
  model = getModel();
  options = sessionOptions;
  return addSlot();
}

bool Library::check(nnc_status status) const {
  if (status == NNC_OK)
    return true;
  bool isBadInput = status == NNC_INVALID_SHAPE ||
                    status == NNC_INDEX_OUT_OF_RANGE ||
                    status == NNC_DIVISION_BY_ZERO;
  PyErr_Format(isBadInput ? PyExc_ValueError : PyExc_RuntimeError, "%s",
               getLastError());
  return false;
}

bool Library::addSlot() {
  Slot slot{nullptr, std::vector<nnc_tensor>(model->input_count),
            std::vector<nnc_buffer>(model->output_count)};
  PyThreadState *thread = PyEval_SaveThread();
  nnc_status status = createSession(model, &options, &slot.session);
  PyEval_RestoreThread(thread);
  if (status == NNC_OK)
    idle.push_back(std::move(slot));
  return check(status);
}

PyObject *Library::describe() const {
  auto describeAll = [&](std::span<const nnc_tensor_info> infos) {
    PyObject *list = PyList_New(infos.size());
    for (size_t index = 0; list && index < infos.size(); ++index) {
      const nnc_tensor_info &info = infos[index];
      PyObject *shape = PyList_New(info.rank);
      for (size_t axis = 0; shape && axis < info.rank; ++axis)
        PyList_SetItem(shape, axis,
                       info.shape[axis] == NNC_DYNAMIC
                           ? PyUnicode_FromString(info.dim_names[axis])
                           : PyLong_FromLongLong(info.shape[axis]));
      PyList_SetItem(
          list, index,
          Py_BuildValue("sNs", info.name, shape, getTypeName(info.dtype)));
    }
    return list;
  };
  return Py_BuildValue("NNz", describeAll({model->inputs, model->input_count}),
                       describeAll({model->outputs, model->output_count}),
                       model->weights_file);
}

PyObject *Library::run(PyObject *values, PyObject *inputTypes,
                       PyObject *outputTypes) {
  if (idle.empty() && !addSlot())
    return nullptr;
  Slot slot = std::move(idle.back());
  idle.pop_back();
  PyObject *results = runIn(slot, values, inputTypes, outputTypes);
  idle.push_back(std::move(slot));
  return results;
}

PyObject *Library::runIn(Slot &slot, PyObject *values, PyObject *inputTypes,
                         PyObject *outputTypes) const {
  for (size_t index = 0; index < slot.inputs.size(); ++index) {
    PyObject *dense = toDenseArray(PyList_GetItem(values, index),
                                   takeType(inputTypes, index));
    if (!dense)
      return blameInput(model->inputs[index].name);
    // The list keeps a converted array alive.
    if (PyList_SetItem(values, index, dense))
      return nullptr;
    // A scalar has null dimensions, which would mean the declared shape.
    static constexpr int64_t noExtents = 0;
    PyArrayObject *array = asArray(dense);
    size_t rank = PyArray_NDIM(array);
    slot.inputs[index] = {PyArray_DATA(array),
                          static_cast<size_t>(PyArray_NBYTES(array)),
                          rank ? PyArray_DIMS(array) : &noExtents, rank};
  }

  Reference results(PyList_New(slot.outputs.size()));
  auto allocate = [&](size_t index, const int64_t *shape, size_t rank) {
    PyObject *array =
        PyArray_Empty(rank, shape, takeType(outputTypes, index), 0);
    if (array)
      PyList_SetItem(results.get(), index, array);
    return asArray(array);
  };
  for (size_t index = 0; results && index < slot.outputs.size(); ++index) {
    const nnc_tensor_info &info = model->outputs[index];
    if (!isStatic(info))
      continue;
    PyArrayObject *array = allocate(index, info.shape, info.rank);
    if (!array)
      return nullptr;
    slot.outputs[index] = {PyArray_DATA(array),
                           static_cast<size_t>(PyArray_NBYTES(array))};
  }
  if (!results)
    return nullptr;

  PyThreadState *thread = PyEval_SaveThread();
  nnc_status status =
      runSession(slot.session, slot.inputs.data(), slot.inputs.size(),
                 slot.outputs.data(), slot.outputs.size());
  PyEval_RestoreThread(thread);
  if (!check(status))
    return nullptr;

  for (size_t index = 0; index < slot.outputs.size(); ++index) {
    if (isStatic(model->outputs[index]))
      continue;
    nnc_tensor output{};
    if (!check(getOutput(slot.session, index, &output)))
      return nullptr;
    PyArrayObject *array = allocate(index, output.shape, output.rank);
    if (!array)
      return nullptr;
    if (output.size)
      std::memcpy(PyArray_DATA(array), output.data, output.size);
  }
  return results.release();
}

static Library *unwrap(PyObject *capsule) {
  return static_cast<Library *>(PyCapsule_GetPointer(capsule, "nnc.Library"));
}

static PyObject *openLibrary(PyObject *, PyObject *arguments) {
  const char *path = nullptr;
  nnc_options options = NNC_OPTIONS_INIT;
  auto library = std::make_unique<Library>();
  if (!PyArg_ParseTuple(arguments, "yII", &path, &options.threads,
                        &options.device) ||
      !library->open(path, options))
    return nullptr;
  return PyCapsule_New(library.release(), "nnc.Library",
                       [](PyObject *capsule) { delete unwrap(capsule); });
}

static PyObject *describeLibrary(PyObject *, PyObject *capsule) {
  Library *library = unwrap(capsule);
  return library ? library->describe() : nullptr;
}

static PyObject *runLibrary(PyObject *, PyObject *arguments) {
  PyObject *capsule, *values, *inputTypes, *outputTypes;
  if (!PyArg_UnpackTuple(arguments, "run", 4, 4, &capsule, &values, &inputTypes,
                         &outputTypes))
    return nullptr;
  Library *library = unwrap(capsule);
  return library ? library->run(values, inputTypes, outputTypes) : nullptr;
}

PyMODINIT_FUNC PyInit__runtime() {
  static PyMethodDef methods[] = {
      {"open", openLibrary, METH_VARARGS, nullptr},
      {"describe", describeLibrary, METH_O, nullptr},
      {"run", runLibrary, METH_VARARGS, nullptr},
      {}};
  static PyModuleDef definition{.m_base = PyModuleDef_HEAD_INIT,
                                .m_name = "nnc._runtime",
                                .m_methods = methods};
  import_array();
  return PyModule_Create(&definition);
}
