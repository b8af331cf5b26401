import sys


def capturing(graph):
    """torch.cuda.graph. In its default mode, a CUDA call on a thread of JAX's would ruin the capture."""
    mode = "thread_local" if "jax" in sys.modules else "global"
    return sys.modules["torch"].cuda.graph(graph, capture_error_mode=mode)
