"""Exchanges tensors with numpy through DLPack. The argument is the shared library."""

import ctypes
import itertools
import sys
import unittest
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object

import numpy as np

weft = ctypes.PyDLL(sys.argv[1])
weft.weft_error_message.restype = c_char_p
python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = c_void_p
python.PyCapsule_New.restype = py_object

# The suffix of weft's functions, the name of the capsule, and the version to ask numpy for.
FORMS = [("", b"dltensor_versioned", (1, 0)), ("_legacy", b"dltensor", None)]
DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def call(name, *arguments):
    function = getattr(weft, name)
    function.restype = c_void_p
    if error := function(*arguments):
        raise RuntimeError(weft.weft_error_message(c_void_p(error)))


context = c_void_p()
call("weft_context_create", None, byref(context))


def from_numpy(array, form):
    suffix, name, version = form
    capsule = py_object(array.__dlpack__(max_version=version))
    tensor = c_void_p()
    source = c_void_p(python.PyCapsule_GetPointer(capsule, name))
    call(f"weft_tensor_from_dlpack{suffix}", context, source, byref(tensor))
    python.PyCapsule_SetDestructor(capsule, None)
    return tensor


def to_numpy(tensor, form):
    class Producer:
        def __dlpack__(self, **_):
            result = c_void_p()
            call(f"weft_tensor_to_dlpack{form[0]}", tensor, byref(result))
            return python.PyCapsule_New(result, form[1], None)

    return np.from_dlpack(Producer())


class Numpy(unittest.TestCase):
    def test_views_go_in_and_out_without_a_copy_and_are_let_go(self):
        for dtype, form in itertools.product(DTYPES, FORMS):
            whole = (np.arange(60) % 7).astype(dtype).reshape(3, 4, 5)
            for view in [whole, whole.T, whole[1:, ::2, 3], whole[2, 1, 1, ...]]:
                references = sys.getrefcount(view)
                tensor = from_numpy(view, form)
                read = np.empty(view.shape, dtype)
                call("weft_tensor_read", tensor, c_void_p(read.ctypes.data), c_size_t(read.nbytes))
                np.testing.assert_array_equal(read, view)
                back = to_numpy(tensor, form)
                weft.weft_tensor_release(tensor)
                self.assertTrue(np.shares_memory(back, view))
                np.testing.assert_array_equal(back, view, strict=True)
                self.assertEqual(sys.getrefcount(view), references + 1)
                del back
                self.assertEqual(sys.getrefcount(view), references)

    def test_the_read_only_mark_goes_both_ways(self):
        for writable in [True, False]:
            array = np.ones(4, np.float32)
            array.flags.writeable = writable
            tensor = from_numpy(array, FORMS[0])
            self.assertEqual(weft.weft_tensor_is_writable(tensor), writable)
            self.assertEqual(to_numpy(tensor, FORMS[0]).flags.writeable, writable)
            weft.weft_tensor_release(tensor)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
