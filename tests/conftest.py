import os
import signal

from rlcourse.nn.startup import quieten_later

quieten_later()
signal.signal(signal.SIGINT, signal.default_int_handler)  # Some tests press Ctrl-C, which a background job ignores.

# Tests compile many updates and run each only briefly.
os.environ["XLA_FLAGS"] += " --xla_backend_optimization_level=0"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
