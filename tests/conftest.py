import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on several cores

import matplotlib
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
