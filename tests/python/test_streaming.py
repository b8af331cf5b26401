"""The command on batches in chunks: the same results, a progress bar, and Ctrl-C."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

from operations import OPERATIONS
from support import BUILD, random
from test_command import command, saved


def run_whole_and_in_chunks(folder, words, arrays, sizes, device="cpu"):
    files = [folder / f"{k}.npy" for k in range(len(arrays))]
    for file, array in zip(files, arrays, strict=True):
        np.save(file, array)
    runs = []
    for size in ["1G", *sizes]:
        done = command(*words, *files, "-o", folder / size, "--chunk-size", size, "--device", device, "-v")
        assert done.returncode == 0, done.stderr
        runs.append(
            (
                done.stderr.count(f" {words[0]} "),
                {file.name: np.load(file) for file in (folder / size).iterdir()},
            )
        )
    for _, results in runs[1:]:
        assert results.keys() == runs[0][1].keys()
        for name, whole in runs[0][1].items():
            np.testing.assert_allclose(
                results[name], whole, rtol=1e-12, atol=1e-12, equal_nan=False, strict=True
            )
    return [calls for calls, _ in runs]


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_on_stacks_is_split(tmp_path, rng, name):
    arrays = OPERATIONS[name].inputs(rng, (2, 3), 3, "float64")
    words = [name, "--f", "log"] if name == "matrix_function" else [name]
    assert run_whole_and_in_chunks(tmp_path, words, arrays, ["1"]) == [1, 6]


@pytest.mark.parametrize(
    ("words", "shapes", "most_chunks"),
    [
        ("solve", [(3, 3), (5, 3, 2)], 5),
        ("solve", [(4, 1, 3, 3), (5, 3, 2)], 20),
        ("solve", [(5, 3, 3), (3,)], 5),
        ("lstsq", [(5, 4, 2), (4,)], 5),
        ("matmul", [(3,), (2, 4, 3, 2)], 8),
        ("addmm", [(2, 4, 2, 3), (3, 2), (4, 1, 2)], 8),
        ("add", [(3, 4), (4,), (3, 1)], 12),
        ("cast --dtype complex128", [(2, 3, 2)], 12),
        ("sum --axes 1 --keep-axes yes", [(4, 3, 2)], 4),
        ("sum", [(4, 3)], 1),
        ("vector_norm --axes -1 --p inf", [(4, 2, 3)], 8),
        ("matrix_norm --p nuc", [(4, 2, 3)], 4),
        ("einsum --subscripts ...ij,...j->...i", [(4, 2, 3, 3), (2, 3)], 8),
        ("einsum --subscripts bij,bjk->kb", [(4, 2, 3), (4, 3, 2)], 1),
        ("einsum --subscripts ii,i->i", [(3, 3), (3,)], 1),
        ("inv", [(3, 0, 2, 2)], 1),
    ],
)
def test_broadcast_inputs_in_either_order(tmp_path, rng, words, shapes, most_chunks):
    arrays = [np.asarray(random(rng, shape, "float64"), order="FC"[k % 2]) for k, shape in enumerate(shapes)]
    assert run_whole_and_in_chunks(tmp_path, words.split(), arrays, ["400", "70", "1"])[-1] == most_chunks


def test_chunks_go_through_the_device_with_their_types_promoted(device, tmp_path, rng):
    arrays = [random(rng, (40, 2), ">i2"), random(rng, (40, 2), "float64")]
    assert run_whole_and_in_chunks(tmp_path, ["add"], arrays, ["1K"], device.device) == [1, 3]


def test_failures_and_few_values_are_gathered_over_chunks(tmp_path):
    np.save(tmp_path / "a.npy", np.reshape([1, 2, 0, 4, np.nan], (5, 1, 1)))
    whole, split = (
        command("inv", tmp_path / "a.npy", "--device", "cpu", "--chunk-size", size) for size in ["1M", 40]
    )
    assert split.returncode == 3 and "2 of 5" in split.stderr
    assert "index 2, is singular, with a zero pivot at step 1" in split.stderr
    assert "0.25" in split.stdout and split.stdout.splitlines()[1:] == whole.stdout.splitlines()[1:]


def test_a_pipe_is_streamed_and_its_faults_leave_nothing(tmp_path):
    a = np.arange(24.0).reshape(4, 3, 2)
    for content, cause in [
        (saved(a)[:-8], b"only 184 follow"),
        (saved(a) + b"x", b"too long"),
        (saved(a.T), b"only be read in order"),
        (saved(a), b""),
    ]:
        words = [
            BUILD / "reams",
            "copy",
            "/dev/stdin",
            "-o",
            tmp_path / "out",
            "--chunk-size",
            "100",
            "--device",
            "cpu",
        ]
        done = subprocess.run(words, input=content, capture_output=True)
        assert (
            cause in done.stderr
            and done.returncode == bool(cause)
            and (tmp_path / "out").exists() != bool(cause)
        )
    assert np.array_equal(np.load(tmp_path / "out/copy.npy"), a)


def zeros_file(path, shape):
    """It takes no room on the disk."""
    np.lib.format.open_memmap(path, "w+", "float32", shape)
    return path


def test_a_batch_larger_than_memory(tmp_path):
    def little_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20,) * 2)

    words = [
        "matrix_norm",
        zeros_file(tmp_path / "a.npy", (400, 512, 512)),
        "-o",
        tmp_path,
        "--device",
        "cpu",
        "--threads",
        1,
    ]
    options = {"preexec_fn": little_memory, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    refusal = command(*words, "--chunk-size", "1G", **options).stderr
    assert "out of host memory, asking for 419430400 bytes; a smaller --chunk-size" in refusal
    assert command(*words, "--chunk-size", "8M", **options).returncode == 0
    assert np.load(tmp_path / "norm.npy").tolist() == [0] * 400


def test_the_bar_shows_on_a_terminal_alone(tmp_path):
    words = [BUILD / "reams", "inv", tmp_path / "a.npy", "--chunk-size", "1K", "--device", "cpu"]
    np.save(tmp_path / "a.npy", np.ones((500, 1, 1)))
    ours, theirs = pty.openpty()
    subprocess.run(words, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    assert b" ] 0%" in shown and shown.endswith(b"\r\033[K")
    assert not subprocess.run(words, capture_output=True).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("busy", ["waiting for input", "in one long call"])
def test_an_interrupt_leaves_the_folder_as_it_was(tmp_path, rng, number, busy):
    (tmp_path / "eigenvalues.npy").write_text("earlier")
    folder = tmp_path if number == signal.SIGINT else tmp_path / "new/out"
    words = [BUILD / "reams", "eig", "/dev/stdin", "-o", folder, "--chunk-size", "1K", "--device", "cpu"]
    content = (
        saved(np.ones((999, 2, 2)))[:-99]
        if busy == "waiting for input"
        else saved(rng.random((2000, 2000), "f4"))
    )
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(content)
        process.stdin.flush()
        if busy == "in one long call":
            process.stdin.close()
        while len(list(folder.glob("*.part"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number and not process.stderr.read()
    assert (
        os.listdir(tmp_path) == ["eigenvalues.npy"]
        and (tmp_path / "eigenvalues.npy").read_text() == "earlier"
    )
