"""The cases of the language suite that are no decoders: encoders, and text to speech."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from compare import Case, Comparison, compare_models, median_of, time_new_shapes
from decoding import ONNXRUNTIME, WEFT
from harness import Bench
from stagewise import check_stages
from suites.transformers import minilm

# In phonemes. The first sentence bears the costs that a model has only once, so it is not counted.
SENTENCE_LENGTHS = (20, 24, 12, 36, 16, 28, 10, 30)


def whisper_encoder(bench: Bench) -> Case:
    """30 s of noise, in the range of a log-mel spectrogram."""
    features = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    model = bench.model("whisper").with_name("encoder_model.onnx")
    return Case("whisper encoder", model, [features])


def piper(bench: Bench, length: int) -> Case:
    """A start, random phonemes with a blank after each, and an end. Its own noise is off."""
    phonemes = np.random.default_rng(length).integers(14, 39, length)
    ids = np.array([[1, 0, *np.stack([phonemes, 0 * phonemes], 1).ravel(), 2]])
    inputs = [ids, np.array([ids.size]), np.array([0, 1, 0], np.float32)]
    return Case("piper", bench.model("piper"), inputs, tolerance=1e-3)


def kokoro(bench: Bench, length: int) -> Case:
    """Random phonemes between two pads, in a random voice, at the normal speed."""
    ids = np.array([[0, *np.random.default_rng(length).integers(43, 69, length), 0]])
    style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
    return Case("kokoro", bench.model("kokoro_quantized"), [ids, style, np.ones(1, np.float32)])


def time_sentences(bench: Bench, cases: list[Case]) -> None:
    """Rounding can change how long a phoneme lasts, so the rates count samples."""
    print(f"{'case, threads':26} {'runtime':20} samples/ms: new length  same again  start ms")
    for threads in bench.threads:
        reports = time_new_shapes(bench, cases, threads, warm_runs=1)
        label, rates = f"{cases[0].name}, {threads}", {}
        for side, turns in reports.items():
            start, *sentences = ([t["runs"][k] for t in turns] for k in range(len(cases)))
            samples = sum(median_of(runs, "elements") for runs in sentences)
            new, again = rates[side] = [
                samples / sum(median_of(runs, key) for runs in sentences)
                for key in ("first_ms", "warm_ms")
            ]
            start_ms = median_of(turns, "load_ms") + median_of(start, "first_ms")
            name = f"{side} {turns[0]['version']}"
            line = f"{label:26} {name:20} {new:22.1f} {again:11.1f} {start_ms:9.0f}"
            if side != WEFT:
                ratios = rates[WEFT][0] / new, rates[WEFT][1] / again
                line += "  weft's speed: new length {:.2f} x, again {:.2f} x".format(*ratios)
            print(line, flush=True)
            label = ""


def time_whisper_encoder(bench: Bench) -> None:
    compare_models(bench, [whisper_encoder(bench)])


def time_minilm(bench: Bench) -> None:
    case = replace(minilm(bench, 128), name="8-bit minilm", model=bench.model("minilm_quantized"))
    check_stages(bench.weft(), case)
    compare_models(bench, [replace(case, tolerance=math.inf)])


def time_kokoro(bench: Bench) -> None:
    cases = [kokoro(bench, length) for length in SENTENCE_LENGTHS]
    check_stages(bench.weft(), cases[0])
    time_sentences(bench, cases)


def time_piper(bench: Bench) -> None:
    cases = [piper(bench, length) for length in SENTENCE_LENGTHS]
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(bench.weft(), (), cases[0], 1, Path(folder))
        print(f"piper: the largest error is {comparison.check_outputs([ONNXRUNTIME])[1]:.0e}")
    time_sentences(bench, cases)


OTHER_CASES = {
    "whisper encoder": time_whisper_encoder,
    "8-bit minilm": time_minilm,
    "kokoro": time_kokoro,
    "piper": time_piper,
}
