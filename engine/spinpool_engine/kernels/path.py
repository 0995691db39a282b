"""Backward filtering and forward sampling along paths, with rows (or runs of reads) in the lanes.

Write a spin's weight as `exp(x s + k s s')`, with s' the spin before it and x its own field plus the
message from those after it. Summing s out gives `2 cosh(x + k s')`, which is a constant times a new field
on s'. Both are taken apart into a maximum and `exp(-2 |x +- k|)`, so that no bias can overflow.
"""

import math

import numpy as np

from spinpool_engine.kernels.functions import ROUNDER, atanh, decay
from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.lanes import (
    Vector,
    convert,
    fma,
    gather,
    load,
    magnitude,
    reinterpret,
    splat,
    store,
    to_word,
    where,
)
from spinpool_engine.kernels.random import next_bits, seed_generator, subkey

WIDTH = 16
_STEPS_PER_LOG = 256  # a step multiplies the running product by at most 4


@inline
def _threshold(field: Vector, tail: Vector) -> Vector:
    """P(s = +1) out of 2^31, given `tail = exp(-2 |field|)`."""
    chance = where(field > 0.0, 1.0, tail) / (1.0 + tail)
    return convert(reinterpret(fma(chance, 2.0**31, ROUNDER), np.uint64), np.uint32)


@kernel
def draw_chains(
    h: np.ndarray,
    h_rows: np.ndarray,
    J: np.ndarray,
    J_rows: np.ndarray,
    beta: float,
    order: np.ndarray,
    links: np.ndarray,
    keys: np.ndarray,
    run_length: int,
    first_run: int,
    end_run: int,
    samples: np.ndarray,
    log_z: np.ndarray,
) -> None:
    """Fill `samples[row, read]` (0 or 1) and `log_z[row]` for a range of runs of `run_length` reads."""
    _, reads, size = samples.shape
    runs_per_row = (reads + run_length - 1) // run_length
    thresholds = np.empty(2 * WIDTH * size, np.uint32)
    words = np.empty(size, np.uint16)
    rows, starts = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    h_starts, J_starts = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    read_keys, logs, scratch = np.empty(WIDTH, np.uint64), np.empty(WIDTH), np.empty(WIDTH)

    for block in range(first_run, end_run, WIDTH):
        used = min(WIDTH, end_run - block)
        for lane in range(WIDTH):
            row, run = divmod(block + min(lane, used - 1), runs_per_row)
            rows[lane], starts[lane], logs[lane] = row, run * run_length, 0.0
            h_starts[lane], J_starts[lane] = h_rows[row] * size, J_rows[row] * J.shape[1]
        h_offsets, J_offsets = load(h_starts, 0, WIDTH), load(J_starts, 0, WIDTH)

        zero = splat(0.0, WIDTH)
        message, peaks, product = zero, zero, zero + 1.0
        for place in range(size - 1, -1, -1):
            x = fma(gather(h, order[place], h_offsets), -beta, message)
            k = gather(J, links[place], J_offsets) * -beta if links[place] >= 0 else zero
            tail_up, tail_down = decay(2.0 * magnitude(x + k)), decay(2.0 * magnitude(x - k))
            store(thresholds, 2 * WIDTH * place, _threshold(x + k, tail_up))
            store(thresholds, 2 * WIDTH * place + WIDTH, _threshold(x - k, tail_down))
            x_leads = magnitude(x) > magnitude(k)
            larger, smaller = where(x_leads, x, k), where(x_leads, k, x)
            message = where(larger < 0.0, zero - smaller, smaller)
            message += atanh((tail_up - tail_down) / (2.0 + tail_up + tail_down))
            peaks += magnitude(larger)
            product *= (1.0 + tail_up) * (1.0 + tail_down)
            if place % _STEPS_PER_LOG == 0:
                store(scratch, 0, product)
                for lane in range(used):
                    logs[lane] += 0.5 * math.log(scratch[lane])
                product = zero + 1.0
        store(scratch, 0, peaks)
        for lane in range(used):
            log_z[rows[lane]] = scratch[lane] + logs[lane]

        for step in range(run_length):
            for lane in range(WIDTH):
                read_keys[lane] = subkey(keys[rows[lane]], np.uint64(starts[lane] + step))
            a, b = seed_generator(load(read_keys, 0, WIDTH))
            up = zero > 0.0
            for place in range(size):
                bits, a, b = next_bits(a, b)
                at = 2 * WIDTH * place
                threshold = where(up, load(thresholds, at, WIDTH), load(thresholds, at + WIDTH, WIDTH))
                up = convert(bits >> 33, np.uint32) < threshold
                words[np.uint64(order[place])] = to_word(up)
            for lane in range(used):
                if starts[lane] + step < reads:
                    sample, bit = samples[rows[lane], starts[lane] + step], np.uint16(1 << lane)
                    for variable in range(size):
                        sample[variable] = np.uint16(words[variable] & bit) != 0
