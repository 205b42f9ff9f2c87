"""PyTorch, CuPy and JAX on a CUDA card: no copies, and the right order between streams."""

import os

import numpy as np
import pytest

import tercel

SIDE = 512
IMAGE = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE), dtype=np.uint8)
HALVED = tercel.resize_area(IMAGE, width=SIDE // 2, height=SIDE // 2, device="cpu")

# About a quarter of a second: work that is queued in the wrong order runs long before it ends.
STALL_CYCLES = 500_000_000


def halve(image, **options):
    return tercel.resize_area(image, width=SIDE // 2, height=SIDE // 2, **options)


def framework(name):
    # Loading a kernel waits for the whole device, which would hide a wrong order.
    tercel.norm(halve(tercel.to_device(IMAGE, "cuda")), kind="l1")
    return pytest.importorskip(name)


@pytest.fixture
def torch(cuda):
    module = framework("torch")
    module.cuda._sleep(1)
    module.zeros(8, dtype=module.uint8, device="cuda").clone().zero_()
    return module


@pytest.fixture
def cupy(cuda):
    return framework("cupy")


@pytest.fixture
def jax(cuda):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return framework("jax")


def written_late(torch, stream):
    """A tensor of zeros that `stream` will set to IMAGE after a stall."""
    source = torch.from_numpy(IMAGE).cuda()
    tensor = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(STALL_CYCLES)
        tensor.copy_(source)
    source.record_stream(stream)
    return tensor


def test_torch_shares_memory_both_ways(torch):
    array = tercel.to_device(IMAGE, "cuda")
    tensor = torch.from_dlpack(array[8:, 3:])
    tensor.zero_()
    assert not array.numpy()[8:, 3:].any()
    np.testing.assert_array_equal(torch.from_dlpack(array[::-1]).cpu(), array.numpy()[::-1])
    out = torch.empty((SIDE // 2, SIDE // 2), dtype=torch.uint8, device="cuda")
    assert halve(torch.from_numpy(IMAGE).cuda(), out=out, device=out.device) is out
    np.testing.assert_array_equal(out.cpu(), HALVED)


@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_torch_batches_keep_their_memory_format(torch, memory_format):
    memory_format = getattr(torch, memory_format)
    batch = torch.rand(4, 3, 64, 96, device="cuda").contiguous(memory_format=memory_format)
    result = torch.from_dlpack(tercel.resize_area(batch, width=24, height=16, layout="nchw"))
    assert result.is_contiguous(memory_format=memory_format)
    torch.testing.assert_close(result, torch.nn.functional.avg_pool2d(batch, 4))


def test_work_joins_torchs_side_stream_without_waiting(torch):
    side = torch.cuda.Stream()
    tensor = written_late(torch, side)
    with torch.cuda.stream(side):
        result = torch.from_dlpack(halve(tensor)).clone()
        tensor.zero_()
        assert not side.query()
        np.testing.assert_array_equal(result.cpu(), HALVED)


def test_a_result_is_ready_on_whichever_stream_takes_it(torch):
    side, other = torch.cuda.Stream(), torch.cuda.Stream()
    tensor = written_late(torch, side)
    with torch.cuda.stream(side):
        result = halve(tensor)
    with torch.cuda.stream(other):
        copy = torch.from_dlpack(result).clone()
        assert not side.query()
        np.testing.assert_array_equal(copy.cpu(), HALVED)


def test_a_result_carries_its_stream_into_the_next_call(torch):
    side = torch.cuda.Stream()
    expected = tercel.to_device(HALVED, "cuda")
    tensor = written_late(torch, side)
    with torch.cuda.stream(side):
        result = halve(tensor)
    assert tercel.norm(expected, result, kind="l1", device="cuda") == 0


def test_a_measurement_does_not_wait_for_other_streams(torch):
    tensor, busy = torch.from_numpy(IMAGE).cuda(), torch.cuda.Stream()
    tercel.norm(tensor, kind="l1")
    written_late(torch, busy)
    assert tercel.norm(tensor, kind="l1") == IMAGE.sum()
    assert not busy.query()


def test_a_graph_captures_calls_with_out(torch):
    image = torch.zeros((SIDE, SIDE), dtype=torch.uint8, device="cuda")
    halved = torch.empty((SIDE // 2, SIDE // 2), dtype=torch.uint8, device="cuda")
    total = torch.empty(1, dtype=torch.float64, device="cuda")

    def work():
        tercel.norm(halve(image, out=halved), kind="l1", out=total)

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    for source, expected in [(IMAGE, HALVED.sum()), (np.ones_like(IMAGE), HALVED.size)]:
        image.copy_(torch.from_numpy(source))
        graph.replay()
        assert total.item() == expected
    assert tercel.norm(image, kind="l1") == IMAGE.size


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_data_loaders_workers_use_the_cpu(torch):
    tensors = [torch.from_numpy(IMAGE)] * 4
    loader = torch.utils.data.DataLoader(
        tensors, batch_size=2, num_workers=2, collate_fn=halve, multiprocessing_context="fork"
    )
    np.testing.assert_array_equal(list(loader), [[HALVED] * 2] * 2)


def test_work_joins_cupys_side_stream_and_outlives_it(cupy):
    stall = cupy.RawKernel(
        'extern "C" __global__ void stall(long long cycles)'
        "{ for (long long start = clock64(); clock64() - start < cycles;); }",
        "stall",
    )
    source, image = cupy.asarray(IMAGE), cupy.zeros_like(IMAGE)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        stall((1,), (1,), (np.int64(STALL_CYCLES),))
        cupy.copyto(image, source)
        result = halve(image)
        assert not side.done
    del side
    np.testing.assert_array_equal(cupy.from_dlpack(result).get(), HALVED)
    assert tercel.norm(source[::-1, ::-2], kind="l1") == IMAGE[::-1, ::-2].sum()


def test_jax_arrays_are_awaited(jax):
    @jax.jit
    def slow_copy(image):
        spun = jax.lax.fori_loop(0, 200, lambda _, x: jax.numpy.sort(x[::-1]), image.ravel())
        return jax.numpy.where(spun[-1] > 0, image, 0)

    slow_copy(jax.numpy.zeros_like(IMAGE)).block_until_ready()
    result = halve(slow_copy(jax.numpy.asarray(IMAGE)))
    assert result.device == "cuda:0"
    np.testing.assert_array_equal(jax.numpy.from_dlpack(result), HALVED)
