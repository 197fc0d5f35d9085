"""A script that times recorded actions in whichever checkout is on the path.

Its arguments are a file of actions, the number of steps to leave untimed, and numbers of threads.
For each of those it prints the steps a second and a checksum of the episodes.
"""

import sys
import zlib
from time import perf_counter, thread_time

import numpy as np

from multiwoz_gym import MultiWOZVectorEnv

if __name__ == "__main__":
    recording, (untimed, *thread_counts) = np.load(sys.argv[1]), map(int, sys.argv[2:])
    size = recording.shape[1]
    for threads in thread_counts:
        envs = MultiWOZVectorEnv(size, autoreset_mode="same_step", threads=threads)
        clock = thread_time if threads == 1 else perf_counter
        envs.reset(seed=1)
        times, checksum = [], 0
        for actions in recording:
            began = clock()
            observations, rewards, *_ = envs.step(actions)
            masks = envs.action_masks()
            times.append(clock() - began)
            checksum = zlib.crc32(rewards.tobytes(), checksum)
        checksum = zlib.crc32(observations.tobytes() + masks.tobytes(), checksum)
        print(size / np.mean(times[untimed:]), checksum)
