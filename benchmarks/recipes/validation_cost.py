"""The share of a training run's processor time that its validation rollouts take."""

import time
from unittest.mock import patch

from validation import arguments, measure

from bench.experiment import fitting

if __name__ == "__main__":
    options, laps, on_a_copy = arguments(__doc__).parse_args(), [], fitting.on_a_copy

    def timed(*given):
        began = time.thread_time()
        error = on_a_copy(*given)
        laps.append(time.thread_time() - began)
        return error

    for pde in options.pde or ["burgers", "ns"]:
        laps.clear()
        # A rate of its own, so that the weights are not those of another script, and are trained now.
        with patch.object(fitting, "on_a_copy", timed):
            seconds = measure(options, pde, "fno", {"recipe": "modern", "lr": 7.001e-3}, seeds=1)["seconds"]
        print(pde, f"{sum(laps) / (sum(laps) + seconds):.1%}" if laps else "is already stored")
