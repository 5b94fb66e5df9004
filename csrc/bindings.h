#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>

namespace moetrack {

// Python passes memory and streams as integers, whichever library owns them.
using Address = uintptr_t;

template <typename Pointer>
Pointer at(Address address) {
  return reinterpret_cast<Pointer>(address);
}

template <typename Item>
using Dense = pybind11::array_t<Item, pybind11::array::c_style>;

using WithoutGil = pybind11::call_guard<pybind11::gil_scoped_release>;

void bind_stream(pybind11::module_& module);
void bind_network(pybind11::module_& module);
void bind_cuda(pybind11::module_& module);
void bind_matching(pybind11::module_& module);

}  // namespace moetrack
