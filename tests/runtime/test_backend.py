"""Batches of search requests against the same requests run alone."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moetrack import ModelError
from moetrack.runtime.backends import batching
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.interface import Buffer
from moetrack.runtime.backends.template_bank import SLOTS_IN_A_BLOCK
from moetrack.runtime.loading import open_model
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import EXPERTS, MODALITIES_OF
from support.requests import FRAMES, MODES, varied_requests

mode_lists = st.lists(st.sampled_from([*MODES, ()]), max_size=12)


@pytest.fixture(scope="module")
def backend():
    with closing(open_model(None, "cpu", 1).backend) as opened:
        yield opened


class Echo:
    """A network whose maps tell which crops and templates each expert was given."""

    def __init__(self, sizes):
        self.sizes, self.rows_run = sizes, dict.fromkeys(["backbone", *EXPERTS], 0)

    def batch_sizes(self, part):
        return self.sizes[part != "backbone"]

    def bind(self, part, inputs, output):
        assert output.shape[0] in self.batch_sizes(part)
        arrays, result = [host_array(buffer) for buffer in inputs.values()], host_array(output)

        def step():
            self.rows_run[part] += len(result)
            for row in range(len(result)):
                mixed = sum(weight * one[row].flat[::97].mean() for weight, one in enumerate(arrays, 1))
                result[row] = mixed + len(part)

        return step

    def close(self):
        pass


def echoing(config, sizes, pads):
    device, network = CpuDevice(), Echo(sizes)
    device.pads = pads
    return Backend(config.model_copy(update={"encoded_templates": False}), device, lambda _: network), network


def test_a_response_does_not_depend_on_the_rest_of_the_batch(backend):
    requests = varied_requests(backend, MODES * 2)
    together = backend.search(requests)
    assert together == [backend.search([request])[0] for request in requests]
    assert [tuple(responses) for responses in together] == list(MODES * 2)
    assert len({response.peak for responses in together for response in responses.values()}) == 2 * sum(map(len, MODES))


@pytest.mark.parametrize("pads", [False, True])
@pytest.mark.parametrize("sizes", [[(1, 2, 4, 8), (1, 2, 4, 8)], [(1, 2), (1,)], [(1,), (1,)], [(1, 3, 6), (1, 2)]])
@settings(max_examples=25, deadline=None)
@given(modes=mode_lists)
def test_every_request_gets_its_own_rows_whatever_sizes_the_network_has(backend, sizes, pads, modes):
    batched, network = echoing(backend.config, sizes, pads)
    alone, _ = echoing(backend.config, sizes, False)
    assert batched.search(varied_requests(batched, modes)) == [
        alone.search([request])[0] for request in varied_requests(alone, modes)
    ]
    if not pads:
        asked = {expert: sum(expert in mode for mode in modes) for expert in EXPERTS}
        rows = sum(len({one for expert in mode for one in MODALITIES_OF[expert]}) for mode in modes)
        assert network.rows_run == {"backbone": rows, **asked}


@given(mode_lists.filter(any))
def test_padding_needs_only_the_layouts_that_were_prepared(modes):
    layout, placed = batching.padded_layout(modes, (1, 2, 4, 8, 16, 32))
    assert layout in batching.padded_layouts(layout.rows).values()
    assert layout.rows < 2 * sum(map(len, placed))


def test_the_bank_reuses_dropped_slots_and_grows_without_moving(backend):
    (request,) = varied_requests(backend, [EXPERTS])
    expected = backend.search([request])
    wanted = [("rgb", view_picture(FRAMES[3].rgb, "rgb"), (5, 5, 30, 30))]
    assert len({backend.make_templates(wanted)[0].address for _ in range(100)}) == 1
    held = backend.make_templates(wanted * 3 * SLOTS_IN_A_BLOCK)
    assert len({template.address for template in held}) == len(held)
    assert backend.search([request]) == expected


def test_an_output_that_is_not_finite_is_an_error(backend):
    broken, _ = echoing(backend.config, [(1,), (1,)], False)
    (request,) = varied_requests(broken, [("rgb",)])
    host_array(Buffer(request.inputs["rgb"].templates[0].address, (1,)))[:] = np.nan
    with pytest.raises(ModelError, match="not finite"):
        broken.search([request])
