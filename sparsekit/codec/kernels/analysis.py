"""The encoder's loops for version 2: fitting the filters, and finding the residual or the levels to store.

The searches are free to change. Whatever they choose, the stored values come from the decoder's own arithmetic.
"""

import math

from sparsekit.codec.kernels import entropy
from sparsekit.codec.kernels.entropy import choose_distribution, fold, put_integer
from sparsekit.codec.kernels.synthesis import (
    BLOCK,
    FIRST_RESIDUAL,
    HISTORY,
    PITCH_COLUMNS,
    PITCH_GAIN_BITS,
    excite_block,
    expected_residual,
    index_range,
    learn_block,
    pitch_filter,
    predict,
    predict_pitch,
)
from sparsekit.compiled.kernel import Float32s, Float64s, Int32s, Int64s, float_kernel, helper, kernel

SHAPING_ORDER = 16
_CHANGE_FROM = 0.65  # an index moves from the last frame's only for this much of a step, as no change is cheap


@helper
def _index_scale(reflection: float) -> float:
    """Solve t (3 - t**2) / 2 = reflection, by iterating on 1 - |t|."""
    rest = 0.5
    for _ in range(6):
        rest = math.sqrt(2 * max(1 - abs(reflection), 0.0) / (3 - rest))
    return 1 - rest if reflection > 0 else rest - 1


@float_kernel
def fit_filters(
    signal: Int32s, weights: Float64s, frames: int, frame_length: int, order: int, resolution: int,
    forward: Float64s, backward: Float64s, indices: Int32s,
) -> int:  # fmt: skip
    """Burg's method with a weight for each sample. Each stage makes up for the rounding of those before it.

    `forward` and `backward` are room for order + frame_length values.
    """
    for frame in range(frames):
        start = frame * frame_length
        for time in range(order + frame_length):
            forward[time] = backward[time] = signal[HISTORY + start - order + time]
        for stage in range(order):
            cross, power = 0.0, 1e-9
            for time in range(frame_length):
                ahead, behind = forward[order + time], backward[order - 1 - stage + time]
                cross += weights[start + time] * ahead * behind
                power += weights[start + time] * (ahead * ahead + behind * behind)
            most, last = index_range(resolution, stage), indices[(frame - 1) * order + stage] if frame else 0
            change = most * _index_scale(-2 * cross / power) - last
            index = max(1 - most, min(last + int(change + math.copysign(1 - _CHANGE_FROM, change)), most - 1))
            indices[frame * order + stage] = index
            reflection = index / most * (3 - (index / most) * (index / most)) / 2
            for time in range(order + frame_length - stage - 1):
                ahead, behind = forward[stage + 1 + time], backward[time]
                forward[stage + 1 + time], backward[time] = ahead + reflection * behind, behind + reflection * ahead
    return 0


@kernel
def remove_prediction(
    signal: Int32s, taps: Int32s, frames: int, frame_length: int, order: int, excitation: Int32s
) -> int:
    for frame in range(frames):
        for at in range(HISTORY + frame * frame_length, HISTORY + (frame + 1) * frame_length):
            excitation[at] = signal[at] - predict(signal, at, taps, frame, order)
    return 0


@helper
def _weighted_power(values: Float32s, weights: Float32s, start: int, length: int) -> float:
    power = 1e-9
    for time in range(length):
        power += weights[start + time] * values[time] * values[time]
    return power


@float_kernel
def fit_pitch(
    excitation: Float32s, weights: Float32s, subframes: int, length: int, min_lag: int, max_lag: int,
    most_left: float, rest: Float32s, pitch: Int32s,
) -> int:  # fmt: skip
    """Give a pitch filter to each subframe where it leaves at most the share `most_left` of the weighted power.

    `rest` is room for a subframe, and `pitch` starts as zeros.
    """
    unit, last_lag = 1 << PITCH_GAIN_BITS, 0
    for subframe in range(subframes):
        start, row = subframe * length, subframe * PITCH_COLUMNS
        for time in range(length):
            rest[time] = excitation[HISTORY + start + time]
        best, lag, before = 0.0, min_lag, _weighted_power(rest, weights, start, length)
        for candidate in range(min_lag, max_lag + 1):
            cross = power = excitation[0]  # a zero in single precision, which is twice as fast
            for time in range(length):
                past = excitation[HISTORY + start - candidate + time]
                weighted = weights[start + time] * past
                cross += weighted * rest[time]
                power += weighted * past
            saved = max(cross, 0.0) * cross / (power + 1e-9) * (1.15 if abs(candidate - last_lag) < 8 else 1.0)
            if saved > best:
                best, lag = saved, candidate
        for tap in range(3):  # at the lag, then one sample earlier, then one later
            first, cross_sum, power_sum = HISTORY + start - lag - tap + 3 * (tap >> 1), 0.0, 1e-9
            for time in range(length):
                cross_sum += weights[start + time] * excitation[first + time] * rest[time]
                power_sum += weights[start + time] * excitation[first + time] * excitation[first + time]
            gain = int(max(-unit, min(unit * cross_sum / power_sum, 1.5 * unit)) + unit + 0.5) - unit
            pitch[row + tap + (tap > 0)] = gain
            for time in range(length):
                rest[time] -= gain / unit * excitation[first + time]
        if pitch[row] and _weighted_power(rest, weights, start, length) <= most_left * before:
            pitch[row + 1] = last_lag = lag
        else:
            for column in range(PITCH_COLUMNS):
                pitch[row + column] = pitch[row - PITCH_COLUMNS + column] if subframe and column else 0
    return 0


@kernel
def put_residual(
    fields: Int64s, count: int, table: Int32s, excitation: Int32s, pitch: Int32s, length: int, subframe_length: int,
    envelope: Int64s,
) -> int:  # fmt: skip
    """List the fields that `decode_lossless` reads, after the first `count`, and return the new count."""
    folded, fast, slow = 0, FIRST_RESIDUAL, FIRST_RESIDUAL
    for subframe in range((length + subframe_length - 1) // subframe_length):
        start, period = subframe * subframe_length, pitch_filter(pitch, subframe)
        for at in range(HISTORY + start, HISTORY + min(start + subframe_length, length)):
            mean, fast, slow = expected_residual(folded, fast, slow, envelope, at, period)
            folded = fold(excitation[at] - predict_pitch(excitation, at, period))
            count = put_integer(fields, count, table, mean, folded)
    return count


@helper
def _choose_level(ideal: float, mean: int, costs: Float64s) -> int:
    """The nearest level, or the next one towards zero if the bits that it saves are worth the error."""
    size, sign = min(abs(ideal), 1e6), 1 if ideal > 0 else -1
    level = int(size + 0.5)
    row, shift = choose_distribution(mean)
    if level and not shift and 2 * level < entropy.ESCAPE:
        level -= 2 * (size - level) + 1 < costs[row + 2 * level] - costs[row + 2 * level - 2]
    return sign * level


@float_kernel
def quantise(
    fields: Int64s, count: int, table: Int32s, costs: Float64s, target: Int32s, shaping: Float64s, rotations: Float64s,
    triangles: Float64s, steps: Int32s, pitch: Int32s, blocks: int, subframe_length: int,
    means: Int64s, block: Int64s, rotated: Float64s, errors: Float64s, excitation: Int32s,
) -> int:  # fmt: skip
    """Choose the levels whose excitation is nearest to `target`, as heard through each subframe's filter 1 / shaping.

    Within a block, that filter times the inverse DRT is the matrix `rotations` times the upper triangular `triangles`.
    So the levels are chosen one by one, each making up for the errors of those before it (Babai's nearest plane).
    `costs` has the layout of the entropy coder's table, and is in squared steps. `errors` starts with HISTORY zeros.
    The levels' fields are listed after the first `count`, and the new count is returned.
    """
    level = entropy.ONE
    for column in range(BLOCK):
        means[column] = entropy.FIRST_MEAN
    for index in range(blocks):
        at, subframe = HISTORY + index * BLOCK, index * BLOCK // subframe_length
        period, matrix = pitch_filter(pitch, subframe), subframe * BLOCK * BLOCK
        for time in range(at, at + BLOCK):  # the filtered error if every level were zero
            error = float(target[time] - predict_pitch(excitation, time, period))
            for tap in range(SHAPING_ORDER):
                error -= shaping[subframe * SHAPING_ORDER + tap] * errors[time - SHAPING_ORDER + tap]
            errors[time] = error
        for row in range(BLOCK):
            error = 0.0
            for time in range(BLOCK):
                error += rotations[matrix + time * BLOCK + row] * errors[at + time]
            rotated[row] = error
        for column in range(BLOCK):
            row, step = BLOCK - 1 - column, steps[subframe * BLOCK + column]
            ideal = rotated[row] / (triangles[matrix + row * BLOCK + row] * step)
            mean = means[column] * level >> 12
            chosen = _choose_level(ideal, mean, costs)
            block[column] = fold(chosen)
            count = put_integer(fields, count, table, mean, block[column])
            for above in range(BLOCK):
                rotated[above] -= triangles[matrix + above * BLOCK + row] * (chosen * step)
        for time in range(BLOCK):
            error = 0.0
            for row in range(BLOCK):
                error += rotations[matrix + time * BLOCK + row] * rotated[row]
            errors[at + time] = error
        level = learn_block(means, level, block, index)
        excite_block(excitation, at, block, steps, subframe, period)
    return count
