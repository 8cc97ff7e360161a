#!/usr/bin/env python3
"""Runs the tests of a piglit source on a SPIR-V module with PoCL, and prints a line of JSON for each.

Usage: pocl.py LIBOPENCL MODULE.spv SOURCE.cl FIRST    FIRST is the number of tests to skip
A line is null if the test gave its expected values, and else says what went wrong.
"""

import ctypes
import json
import sys
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

from harness import Failure
from piglit import Argument, Test, mismatch, parse

DEVICE_TYPE_CPU, MEM_COPY_HOST_PTR, MEM_OBJECT_IMAGE2D = 2, 32, 0x10F1
CONSTANTS = {"RGBA": 0x10B5, "SIGNED_INT8": 0x10D7, "UNSIGNED_INT8": 0x10DA, "FLOAT": 0x10DE}
CONSTANTS |= {"NONE": 0x1130, "CLAMP_TO_EDGE": 0x1131, "NEAREST": 0x1140, "LINEAR": 0x1141}


def sizes(numbers: Sequence[int] | None) -> object:
    return (c_size_t * len(numbers))(*numbers) if numbers else None


class Device:
    def __init__(self, library: str, module: bytes) -> None:
        self.library = ctypes.CDLL(library)
        platform, device = c_void_p(), c_void_p()
        self.call("clGetPlatformIDs", 1, byref(platform), None)
        self.call("clGetDeviceIDs", platform, c_uint64(DEVICE_TYPE_CPU), 1, byref(device), None)
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = self.create("clCreateCommandQueueWithProperties", self.context, device, None)
        self.program = self.create("clCreateProgramWithIL", self.context, module, c_size_t(len(module)))
        self.call("clBuildProgram", self.program, 1, byref(device), b"", None, None)

    def call(self, name: str, *arguments: object) -> None:
        if error := getattr(self.library, name)(*arguments):
            raise Failure(f"{name} gives {error}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, error = getattr(self.library, name), c_int32()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(error)))
        if error.value:
            raise Failure(f"{name} gives {error.value}")
        return made

    def object_for(self, argument: Argument) -> c_void_p:
        contents, settings = bytes.fromhex(argument.input or "").ljust(argument.size, b"\0"), argument.settings
        if argument.kind == "sampler":
            modes = (CONSTANTS[settings[key]] for key in ("addressing_mode", "filter_mode"))
            return self.create("clCreateSampler", self.context, int(settings["normalized_coords"]), *modes)
        if argument.kind == "buffer":
            size = c_size_t(argument.size)
            return self.create("clCreateBuffer", self.context, c_uint64(MEM_COPY_HOST_PTR), size, contents)
        form = (c_uint32 * 2)(*(CONSTANTS[settings[f"image_channel_{key}"]] for key in ("order", "data_type")))
        description = sizes([MEM_OBJECT_IMAGE2D, *self.extent(argument), *[0] * 6])
        return self.create("clCreateImage", self.context, c_uint64(MEM_COPY_HOST_PTR), form, description, contents)

    @staticmethod
    def extent(image: Argument) -> list[int]:
        return [int(image.settings[key]) for key in ("image_width", "image_height")]

    def read(self, argument: Argument, memory: c_void_p) -> bytes:
        contents, zero = ctypes.create_string_buffer(argument.size), c_size_t(0)
        if argument.kind == "image":
            region = sizes([0, 0, 0]), sizes([*self.extent(argument), 1]), zero, zero
            self.call("clEnqueueReadImage", self.queue, memory, 1, *region, contents, 0, None, None)
        else:
            size = c_size_t(argument.size)
            self.call("clEnqueueReadBuffer", self.queue, memory, 1, zero, size, contents, 0, None, None)
        return contents.raw

    def run(self, test: Test) -> None:
        kernel = self.create("clCreateKernel", self.program, c_char_p(test.kernel.encode()))
        objects: dict[int, c_void_p] = {}
        for index, argument in enumerate(test.arguments):
            if argument.kind in ("value", "local"):
                value = bytes.fromhex(argument.input) if argument.input else None
                self.call("clSetKernelArg", kernel, index, c_size_t(argument.size), value)
            else:
                objects[index] = self.object_for(argument)
                self.call("clSetKernelArg", kernel, index, c_size_t(ctypes.sizeof(c_void_p)), byref(objects[index]))
        shape = map(sizes, (test.global_offset, test.global_size, test.local_size))
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, len(test.global_size), *shape, 0, None, None)
        self.call("clFinish", self.queue)
        for index, argument in enumerate(test.arguments):
            if argument.expected and (wrong := mismatch(argument, self.read(argument, objects[index]))):
                raise Failure(f"in argument {index}, {wrong}")


def main() -> None:
    library, module, source, first = sys.argv[1:]
    tests = parse(Path(source).read_text(encoding="latin-1"))[int(first) :]
    try:
        device = Device(library, Path(module).read_bytes())
    except Failure as failure:
        print(f"{json.dumps(str(failure))}\n" * len(tests), end="")
        return
    for test in tests:
        try:
            device.run(test)
            print("null", flush=True)
        except Failure as failure:
            print(json.dumps(str(failure)), flush=True)


if __name__ == "__main__":
    main()
